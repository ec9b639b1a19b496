"""The filters with their real models, on questions that a scripted writer spoils in each way."""

import json
import re

import pytest

import rag
from rag.cli import main
from rag.experiments.generate import filters
from rag.tabular import drafts
from rag.tabular.questions import load_questions

# Each sentence, and what the writer makes of it.
FACTS = {
    "The toll on the Ardle bridge is 4 euro for each car.": (
        "How much is the toll for a car on the Ardle bridge?",
        "The toll is 4 euro.",
    ),
    "The Ardle bridge was opened to cars and lorries in 1999.": (
        "When was the Ardle bridge opened to cars?",
        "It was opened in 1999.",
    ),
    "The Corrin ferry carries 300 passengers on each of its crossings.": (
        "How many passengers does the Corrin ferry carry?",
        "It carries 900 passengers.",
    ),
    "The Dunlow library holds 12,000 maps in its rooms by the river.": (
        "How many maps does the text say are held?",
        "It holds 12,000 maps.",
    ),
    "The Elgate school has 45 teachers on its staff at present.": (
        "Does the Elgate school have 45 teachers?",
        "The Elgate school has 45 teachers.",
    ),
    "The Farrow bakery sells 800 loaves of rye bread every single day.": ("", ""),
}


def writer(body):
    prompt = body["messages"][-1]["content"]
    if "leaves out" in prompt:
        return "How much is the toll on the Ardle bridge?" if "Ardle" in prompt else "Who painted the Gorse lighthouse?"
    return "**Question:** {}\n**Answer:** {}".format(*next(pair for fact, pair in FACTS.items() if fact in prompt))


@pytest.fixture
def study(tmp_path, endpoint):
    (tmp_path / "documents").mkdir()
    for number, fact in enumerate(FACTS):
        (tmp_path / "documents" / f"{'_'.join(fact.split()[1:6])}_{number}.txt").write_text(fact, encoding="utf-8")
    endpoint.reply = writer
    return rag.Study(tmp_path, overrides=["corpus.path=documents", f"generator.base_url={endpoint.url}"])


def test_each_spoiled_question_is_dropped_for_its_own_reason(study, endpoint):
    result = rag.generate(study, 6, mix=(1, 0, 0), personas=["a {{ lorry }} driver"])
    dropped = {row.question.partition("?")[0][-12:]: row.dropped for row in result.record.items}
    assert dropped == {
        "Ardle bridge": "",
        "ened to cars": "",
        " ferry carry": filters.UNSUPPORTED,
        "say are held": filters.NEEDS_CONTEXT,
        " 45 teachers": filters.GIVES_AWAY,
        "": filters.UNREADABLE,
    }
    assert "a {{ lorry }} driver" in endpoint.requests[0]["messages"][0]["content"]
    assert "2 single hop (6 wanted)" in result.headline
    assert repr(rag.generate(study, replay=result.path)) == repr(result)

    drafts.decide(result.drafts, "g001", True, question="What does a car pay?")
    again = rag.generate(study, 6, mix=(1, 0, 0), personas=["a {{ lorry }} driver"])
    assert [*study.root.glob("drafts/*.json"), *study.store.paths()] == [again.drafts, again.path]
    assert [row.id for row in drafts.waiting(again.drafts)] == ["g002"]


def test_a_judge_that_fails_is_not_taken_for_a_verdict(study, endpoint, monkeypatch, capsys):
    monkeypatch.chdir(study.root)
    endpoint.reply = lambda body: "No verdict." if body["model"] == "mute" else writer(body)
    settings = [
        f"generator.base_url={endpoint.url}",
        "judge.kind=llm",
        f"judge.base_url={endpoint.url}",
        "judge.model=mute",
    ]
    with pytest.raises(SystemExit, match="4"):
        main(["questions", "generate", "--corpus", "documents", *(f"--set={change}" for change in settings)])
    assert "candidates are dropped, because the judge failed" in capsys.readouterr().err


def test_a_question_whose_answer_is_its_documents_subject_is_dropped(study, endpoint):
    endpoint.reply = lambda body: "Question: Which crossing charges a toll of 4 euro? Answer: The Ardle bridge."
    with pytest.raises(rag.InputError, match=f"{filters.GIVES_AWAY}: 2"):
        rag.generate(study, 6, mix=(1, 0, 0))


@pytest.mark.parametrize("surplus", [1, 2], ids=["a fresh partner", "two spare halves"])
def test_a_multi_hop_question_cites_two_passages_that_the_check_accepts(study, monkeypatch, capsys, surplus):
    monkeypatch.chdir(study.root)
    monkeypatch.setattr("rag.experiments.generate.composing.SURPLUS", surplus)
    for name in ("Corrin", "Dunlow", "Elgate", "Farrow"):
        next(study.root.glob(f"documents/{name}*")).unlink()
    options = ["--corpus", "documents", "--set", f"generator.base_url={study.settings().generator.base_url}"]
    for command in (["generate", "-n", "1", "--mix", "0,1,0", "--output", "q.json"], ["check", "q.json"]):
        with pytest.raises(SystemExit, match="0"):
            main(["questions", *command, *options])
    assert "2 passages found" in capsys.readouterr().out
    [row] = load_questions(study.root / "q.json").questions
    assert (row.type, row.made_by, row.review_status) == ("multi_hop_specific", "generate", "draft")
    assert re.fullmatch(r"[^?]+, and [a-z][^?]+\?", row.question)
    assert "1999" in row.expected_answer and "4 euro" in row.expected_answer


def test_an_unanswerable_question_is_dropped_if_the_corpus_answers_it_or_it_repeats(study):
    result = rag.generate(study, 3, unanswerable=1)
    assert dict(result.dropped().frame.values) == {filters.ANSWERED: 2, filters.REPEATS: 3}
    [row] = load_questions(result.drafts).questions
    assert row.unanswerable and "Gorse lighthouse" in row.question


@pytest.mark.parametrize(
    ("question", "needs_context"),
    [
        ("What does the speaker say here?", True),
        ("Why did they raise the buffer in March?", True),
        ("What is the rate?", True),
        ("What did the reforms change for small banks?", True),
        ("What did the reforms of 2014 change for small banks?", False),
        ("What helps the organization forge new links?", True),
        ("Why did the US raise tariffs on steel?", False),
        ("When did Walmart stores open their first branch?", False),
    ],
)
def test_standing_alone(question, needs_context):
    assert filters.needs_context(question) == needs_context


def test_a_question_for_a_figure_needs_one_in_its_answer():
    assert filters.lacks_figure("What is the growth rate in 2024?", "In 2024 it is faster than before.")
    assert not filters.lacks_figure("How many loans are fixed?", "A quarter of them.")
    assert not filters.lacks_figure("Who runs the ferry?", "The council.")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mix": (1, 2)}, "three shares"), ({"engine": "x"}, "The engines are"), ({"output": "q.csv"}, "ends in .json")],
)
def test_a_wrong_option_is_refused_before_any_call(study, endpoint, options, message):
    with pytest.raises(rag.InputError, match=message):
        rag.generate(study, **options)
    assert not endpoint.requests


def as_ragas_asks(body):
    """A reply for each of ragas's prompts, which is known by the title of the schema that it asks for."""
    prompt = json.dumps(body["messages"])
    asked = prompt.rpartition("input:")[2]
    found = [pair for fact, pair in FACTS.items() if fact in asked]
    replies = {
        "GeneratedQueryAnswer": {
            "query": " ".join(q for q, _ in found) or "?",
            "answer": " ".join(a for _, a in found),
        },
        "PersonaThemesMapping": {"mapping": {"a driver": ["Ardle"]}},
        "ThemesAndConcepts": {"output": ["Ardle"]},
        "NEROutput": {"entities": ["Ardle"]},
        "QuestionPotentialOutput": {"score": 5},
        "StringIO": {"text": "A bridge."},
    }
    return json.dumps(next(reply for title, reply in replies.items() if title in prompt))


def test_the_ragas_engine_works_on_documents_with_no_headings(study, endpoint):
    endpoint.reply = as_ragas_asks
    result = rag.generate(study, 4, mix=(1, 0, 0), engine="ragas", personas=["a driver"])
    kept = load_questions(result.drafts).questions
    assert {row.source_passage for row in kept} == set(list(FACTS)[:2])
    assert filters.UNSUPPORTED in dict(result.dropped().frame.values)
    endpoint.reply = lambda body: (401, "{}", {})
    assert rag.generate(study, 4, mix=(1, 0, 0), engine="ragas", personas=["a driver"]).drafts == result.drafts
    with pytest.raises(rag.InputError, match="refused the key"):
        rag.generate(study, 4, engine="ragas")
