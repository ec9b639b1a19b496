"""The filters with their real models, on questions that a scripted writer spoils in each way."""

import json

import pytest

import rag
from rag.cli import main
from rag.corpus import Document
from rag.experiments.generate import filters
from rag.experiments.generate.facts import facts_in
from rag.experiments.generate.writer import writer_settings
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
    if prompt.startswith("Person:"):
        question = prompt.partition("Question: ")[2]
        return f"Question: Mate, {question[0].lower()}{question[1:]}".replace("opened to cars", "shut in 2004")
    if "does not give" in body["messages"][0]["content"]:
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
    assert "a {{ lorry }} driver" in endpoint.requests[-1]["messages"][-1]["content"]
    # One rewording keeps the meaning, and the other brings in a year.
    kept = {row.question[:9]: row.persona for row in result.record.items if row.id}
    assert kept == {"Mate, how": "a {{ lorry }} driver", "When was ": ""}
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


@pytest.mark.parametrize(
    ("reply", "dropped"),
    [
        ("Question: What is the toll on the Ardle bridge in Portugal? Answer: It is 4 euro.", filters.UNSUPPORTED),
        ("Question: What is the toll on the Ardle bridge? Answer: We charge 4 euro this year.", filters.NEEDS_CONTEXT),
    ],
)
def test_an_invented_name_or_an_answer_in_the_writer_s_voice_is_dropped(study, endpoint, reply, dropped):
    endpoint.reply = lambda body: reply
    with pytest.raises(rag.InputError, match=f"{dropped}: 1"):
        rag.generate(study_of(study, {"Ardle.txt": TOLLS["Ardle.txt"]}), 1, mix=(1, 0, 0))


def study_of(study, documents):
    (study.root / "own").mkdir()
    for name, text in documents.items():
        (study.root / "own" / name).write_text(text, encoding="utf-8")
    return study.changed("corpus.path=own")


TOLLS = {
    "Ardle.txt": "The toll on the Ardle bridge is 4 euro for each car that crosses.",
    "Corrin.txt": "The toll on the Corrin tunnel is 9 euro for any car, day or night.",
}
BOTH = "The toll on the Ardle bridge is 4 euro. The toll on the Corrin tunnel is 9 euro."


@pytest.mark.parametrize(
    ("question", "answer", "dropped"),
    [
        ("How does the toll on the Ardle bridge compare with that on the Corrin tunnel?", BOTH, ""),
        ("How did the toll on the Ardle bridge change?", BOTH, filters.ONE_PASSAGE),
        ("What are the tolls on the Ardle bridge and the Corrin tunnel?", BOTH, filters.RAMBLES),
        (
            "Which of the crossings has a toll, the Ardle bridge or the Corrin tunnel?",
            BOTH.partition(". ")[0],
            filters.ONE_PASSAGE,
        ),
        ("What is the Ardle toll, and what is the Corrin toll?", BOTH, filters.RAMBLES),
    ],
)
def test_a_comparison_is_one_question_that_needs_both_passages(study, endpoint, question, answer, dropped):
    single = "Question: What does a car pay to cross the Ardle bridge? Answer: It pays 4 euro."
    comparing = f"Question: {question}\nAnswer: {answer}"
    endpoint.reply = lambda body: comparing if "two things differ" in body["messages"][0]["content"] else single
    result = rag.generate(study_of(study, TOLLS), 1, mix=(0, 1, 0))
    assert result.record.items[0].dropped == dropped
    [row] = load_questions(result.drafts).questions
    assert (row.type, len(row.passages)) == (("single_hop", 1) if dropped else ("multi_hop_specific", 2))


@pytest.mark.parametrize(
    ("description", "dropped"),
    [
        ("The award for young sculptors from Devon.", ""),
        ("the Tamar Prize for young sculptors from Devon", filters.ONE_PASSAGE),
        ("the famous yearly poetry medal of Cornwall", filters.ONE_PASSAGE),
        ("None", filters.UNREADABLE),
    ],
)
def test_a_bridge_describes_what_the_other_passage_names(study, endpoint, description, dropped):
    single = "Question: How much is the Tamar Prize worth? Answer: The Tamar Prize is worth 5,000 pounds."
    endpoint.reply = lambda body: description if "Name:" in body["messages"][-1]["content"] else single
    text = (
        "Tamar Prize\nThe Tamar Prize is an award for young sculptors from Devon.\n"
        "Since its endowment grew, the Tamar Prize has been worth 5,000 pounds."
    )
    result = rag.generate(study_of(study, {"prize.txt": text}), 1, mix=(0, 1, 0))
    assert (result.record.items[-1].type, result.record.items[-1].dropped) == ("multi_hop_specific", dropped)
    assert dropped or result.record.items[-1].question == "How much is the award for young sculptors from Devon worth?"


def test_a_question_is_in_its_documents_language(study, endpoint):
    replies = {
        "Maut": "Question: Wie hoch ist die Maut auf der Brücke von Ardle?\nAntwort: Die Maut beträgt 4 Euro.",
        "Fähre": "Question: How many passengers does the Corrin ferry take?\nAnswer: It takes 300 passengers.",
    }
    endpoint.reply = lambda body: next(
        text for word, text in replies.items() if word in body["messages"][-1]["content"]
    )
    documents = {
        "a.txt": "Die Maut auf der Brücke von Ardle beträgt für jedes Auto 4 Euro.",
        "b.txt": "Die Fähre von Corrin nimmt bei jeder Überfahrt 300 Fahrgäste mit.",
    }
    result = rag.generate(study_of(study, documents), 2, mix=(1, 0, 0))
    assert {row.question[:3]: row.dropped for row in result.record.items} == {"Wie": "", "How": filters.OTHER_LANGUAGE}
    assert "Write in German." in endpoint.requests[0]["messages"][-1]["content"]


def test_of_markdown_only_prose_is_asked_about_and_without_its_links():
    text = (
        "# Limits\n\n```python\nA comment in a block of code, which says that 30 is the most.\n```\n\n## Pool\n\n"
        "- The [pool](https://example.org/pool) holds at most\n  **20** connections unless `size` is set.\n"
    )
    [fact] = facts_in(Document("limits.md", text))
    assert (fact.heading, fact.text) == ("Pool", "The pool holds at most 20 connections unless `size` is set.")
    assert text[fact.start : fact.end].startswith("The [pool]") and text[: fact.end].endswith("is set.")


@pytest.mark.parametrize(
    ("changes", "model"),
    [
        ([], "HuggingFaceTB/SmolLM3-3B"),
        (["generator.model=HuggingFaceTB/SmolLM2-360M-Instruct"], "HuggingFaceTB/SmolLM3-3B"),
        (["generator.model=chosen"], "chosen"),
        (["generator.model=served", "generator.base_url=http://localhost:1/v1"], "served"),
        (["generator.base_url=http://localhost:1/v1", "writer.model=named"], "named"),
    ],
)
def test_who_writes(tmp_path, changes, model):
    assert writer_settings(rag.Study(tmp_path, overrides=changes).settings()).model == model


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


def test_the_ragas_engine_works_on_documents_with_no_headings(study, endpoint, recwarn):
    endpoint.reply = as_ragas_asks
    result = rag.generate(study, 4, mix=(1, 0, 0), engine="ragas", personas=["a driver"])
    kept = load_questions(result.drafts).questions
    assert {row.source_passage for row in kept} == set(list(FACTS)[:2])
    assert filters.UNSUPPORTED in dict(result.dropped().frame.values)
    assert not [warning for warning in recwarn if "sync embedding" in str(warning.message)]
    endpoint.reply = lambda body: (401, "{}", {})
    assert rag.generate(study, 4, mix=(1, 0, 0), engine="ragas", personas=["a driver"]).drafts == result.drafts
    with pytest.raises(rag.InputError, match="refused the key"):
        rag.generate(study, 4, engine="ragas")
