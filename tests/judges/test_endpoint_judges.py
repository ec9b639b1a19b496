import asyncio
import json

import pytest

from rag.config import JudgeSettings
from rag.errors import InputError
from rag.judges.llm import ATTEMPTS
from rag.judges.scoring import make_judge, score_items
from rag.models.cache import CallCache
from rag.records.schema import Chunk, Item


@pytest.fixture
def judged(endpoint, tmp_path):
    def score(kind, *replies, chunk="Rents rose.", model="m", metrics=("faithfulness",)):
        script = iter(replies)
        endpoint.reply = lambda body: next(script, replies[-1])
        item = Item(
            id="a", question="What rose?", answer="Rents rose, and pay fell.", chunks=[Chunk(document="d", text=chunk)]
        )
        score.judge = make_judge(JudgeSettings(kind=kind, model=model, base_url=endpoint.url), CallCache(tmp_path))
        score_items([item], score.judge, metrics)
        return item

    return score


def verdicts(*labels):
    return json.dumps({"verdicts": [{"explanation": "Because.", "verdict": label} for label in labels]})


CLAIMS = '{"claims": ["Rents rose.", "Pay fell."]}'


def test_loose_json_is_read_and_the_explanation_kept(judged, endpoint):
    item = judged("llm", "Here:\n```json\n{claims: ['Rents rose.', 'Pay fell.',]}\n```", verdicts("Supported", "no"))
    assert item.scores == {"faithfulness": 0.5}
    assert item.claims.answer[0].chunks[0].model_dump(include={"reason", "evidence"}) == {
        "reason": "Because.",
        "evidence": "Rents rose.",
    }
    assert endpoint.requests[1]["response_format"]["json_schema"]["schema"]["properties"]["verdicts"]["minItems"] == 2


def test_a_short_list_is_asked_for_again_and_nonsense_ends_in_a_reason(judged, endpoint):
    assert judged("llm", CLAIMS, verdicts("supported"), verdicts("supported", "supported")).scores["faithfulness"] == 1
    endpoint.requests.clear()
    assert "the judge failed" in judged("llm", "No idea.", model="other").undefined["faithfulness"]
    assert len(endpoint.requests) == ATTEMPTS


def test_a_long_chunk_is_read_in_windows(judged):
    replies = CLAIMS, verdicts("unsupported", "supported"), verdicts("supported", "unsupported")
    assert judged("llm", *replies, chunk="Pay fell. " + "word " * 2000 + "Rents rose.").scores["faithfulness"] == 1


def test_stock_ragas_runs_inside_an_event_loop_and_is_cached_by_model(judged, endpoint):
    def replies(verdict):
        return '{"statements": ["a"]}', json.dumps(
            {"statements": [{"statement": "a", "reason": "", "verdict": verdict}]}
        )

    async def as_in_jupyter():
        return judged("ragas", *replies(1), metrics=["faithfulness", "hallucination"])

    assert asyncio.run(as_in_jupyter()).scores == {"faithfulness": 1, "hallucination": None}
    assert judged.judge.usage.prompt_tokens > judged.judge.usage.completion_tokens > 0
    assert judged("ragas", *replies(0)).scores["faithfulness"] == 1
    assert judged("ragas", *replies(0), model="other").scores["faithfulness"] == 0
    assert "the judge failed" in judged("ragas", "No idea.", model="third").undefined["faithfulness"]


@pytest.mark.parametrize("kind", ["llm", "ragas"])
def test_a_wrong_key_stops_the_run(judged, kind):
    with pytest.raises(InputError, match="refused the key"):
        judged(kind, (401, "{}", {}))
