import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag.metrics import style
from rag.metrics.formulas import FORMULAS, claim_scores
from rag.metrics.retrieval import citation_scores
from rag.records.schema import Chunk, Citation, Claim, Claims, Item, Verdict


def verdict(credit):
    return Verdict(label="supported" if credit == 1 else "unsupported", score=credit, partial=credit % 1)


def claims(answer, reference):
    """Each row: the credit against the other text, then the verdict of each chunk."""
    sides = [
        [Claim(text="c", other=verdict(r[0]), chunks=list(map(verdict, r[1:]))) for r in s] for s in (answer, reference)
    ]
    return Claims(answer=sides[0], reference=sides[1])


def scores(found):
    return claim_scores(found, set(FORMULAS))


def test_a_case_worked_by_hand():
    found = claims(
        [(1, 0, 1, 0), (0, 1, 1, 0), (0, 1, 0, 0), (0, 0, 0, 0), (1, 0, 0, 0)],
        [(1, 0, 1, 0), (0, 0, 0, 1), (0, 0, 0, 0)],
    )
    found.reference[0].weight = 2
    expected = {
        "precision": 2 / 5,
        "recall": 1 / 3,
        "weighted_recall": 1 / 2,
        "f1": 4 / 11,
        "factual_correctness": 4 / 11,
    }
    expected |= {"faithfulness": 3 / 5, "claim_recall": 2 / 3, "context_recall": 2 / 3, "chunk_precision": 2 / 3}
    expected |= {"context_precision": (1 / 2 + 2 / 3) / 2, "context_utilization": 1 / 2, "self_knowledge": 1 / 5}
    expected |= {"noise_sensitivity_relevant": 1 / 5, "noise_sensitivity_irrelevant": 1 / 5, "hallucination": 1 / 5}
    assert scores(found) == pytest.approx(expected)


def test_with_no_claims_every_score_is_a_reason():
    assert all(isinstance(score, str) for score in scores(Claims()).values())


ROWS = st.lists(st.tuples(st.sampled_from([0, 0.3, 1]), *[st.integers(0, 1)] * 3), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None)
@given(ROWS, ROWS)
def test_the_two_identities(answer, reference):
    s = scores(claims(answer, reference))
    assert s["faithfulness"] + s["hallucination"] + s["self_knowledge"] == pytest.approx(1)
    assert s["precision"] + s["noise_sensitivity_relevant"] + s["noise_sensitivity_irrelevant"] + s[
        "hallucination"
    ] == pytest.approx(1)


def test_ragchecker_s_verdicts_give_its_stored_figures(labels):
    renamed = {"context_precision": "chunk_precision"}
    for row in json.loads((labels / "ragchecker_example" / "checking_outputs.json").read_text(encoding="utf-8"))[
        "results"
    ]:
        sides = (("answer2response", "retrieved2response"), ("response2answer", "retrieved2answer"))
        tables = [
            [[int(v == "Entailment") for v in (o, *k)] for o, k in zip(row[a], row[b], strict=True)] for a, b in sides
        ]
        ours = scores(claims(*tables))
        assert len(row["metrics"]) == 11
        for name, stored in row["metrics"].items():
            assert ours[renamed.get(name, name.replace("_in_", "_"))] == pytest.approx(stored), name


@settings(derandomize=True, deadline=None, max_examples=25)
@given(ROWS, ROWS)
def test_stock_ragas_gives_the_same_scores_from_the_same_verdicts(answer, reference):
    from ragas.llms.base import InstructorBaseRagasLLM
    from ragas.metrics.collections import ContextPrecision, ContextRecall, Faithfulness

    class Scripted(InstructorBaseRagasLLM):
        def __init__(self, *replies):
            self.replies = iter(replies)

        def generate(self, prompt, response_model):
            return response_model.model_validate(next(self.replies))

        async def agenerate(self, prompt, response_model):
            return self.generate(prompt, response_model)

    def rows(side, key):
        return [{"statement": "c", "reason": "", key: max(row[1:])} for row in side]

    sample = {"user_input": "q", "retrieved_contexts": ["a", "b", "c"]}
    faithful = Scripted({"statements": ["c"] * len(answer)}, {"statements": rows(answer, "verdict")})
    useful = Scripted(*({"reason": "", "verdict": max(row[k] for row in reference)} for k in (1, 2, 3)))
    attributed = Scripted({"classifications": rows(reference, "attributed")})
    stock = {
        "faithfulness": Faithfulness(llm=faithful).ascore(response="r", **sample),
        "context_precision": ContextPrecision(llm=useful).ascore(reference="g", **sample),
        "context_recall": ContextRecall(llm=attributed).ascore(reference="g", **sample),
    }
    ours = scores(claims(answer, reference))
    for name, pending in stock.items():
        assert ours[name] == pytest.approx(asyncio.run(pending).value, abs=1e-6)


def test_two_chunks_may_cover_a_passage_together_and_an_overlap_counts_once():
    def item(*spans):
        chunks = [Chunk(document=name, start=start, end=end, text="") for name, start, end in spans]
        return Item(id="a", question="?", chunks=chunks, citations=[Citation(document="d", start=100, end=200)])

    together = citation_scores(item(("e", 100, 200), ("d", 0, 130), ("d", 180, 300), ("d", 200, 300)))
    assert together == {"source_hit": 1, "reciprocal_rank": 0.5, "retrieval_precision": 0.5, "retrieval_recall": 1}
    assert citation_scores(item(("d", 0, 130), ("d", 90, 140)))["source_hit"] == 0


def test_style():
    assert style.conciseness("one two three four", "one") == 0.25
    assert style.conciseness("one", "one two") == 1
    assert style.readability("The cat sat on the mat.") == 1
    assert style.readability("Banks lend money to people.") == pytest.approx((206.835 - 1.015 * 5 - 84.6 * 7 / 5) / 100)
