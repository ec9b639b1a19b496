"""Files as other tools and people really lay them out."""

import contextlib
import json
import random

import pandas as pd
import pytest

import rag
from rag.cli import main
from rag.corpus import load_corpus
from rag.errors import InputError
from rag.tabular.cells import split_at_pipes
from rag.tabular.questions import load_questions, problems
from tests.tabular.one_system import read_answers

Q, REFERENCE, ANSWER, CHUNK = "What is the fee?", "40 euros", "It is 40 euros.", "The mooring fee is 40 euros a night."
HISTORY = [{"role": "user", "content": "Tell me of moorings."}, {"role": "assistant", "content": "What of them?"}]
ASKED, REPLIED = (turn["content"] for turn in HISTORY)
TABLE = "| Plan | Cost |\n|---|---|\n| Plus | 25 |"
BEDROCK = {"prompt": {"content": [{"text": Q}]}, "referenceResponses": [{"content": [{"text": REFERENCE}]}]}
BEDROCK_OUTPUT = {"text": ANSWER, "retrievedPassages": {"retrievalResults": [{"content": {"text": CHUNK}}]}}
DEEPEVAL = {"name": "a", "input": Q, "actualOutput": ANSWER, "expectedOutput": REFERENCE, "retrievalContext": [CHUNK]}
PROMPTFOO_TEST = {"vars": {"query": Q, "context": CHUNK}, "assert": [{"type": "factuality", "value": REFERENCE}]}
PROMPTFOO = {"prompt": {"raw": f"Answer: {Q}"}, "response": {"output": ANSWER}, "testCase": PROMPTFOO_TEST}
AZURE = {"inputs.query": Q, "inputs.response": ANSWER, "inputs.context": CHUNK, "inputs.ground_truth": REFERENCE}
TURNS = [*HISTORY, {"role": "user", "content": Q}, {"role": "assistant", "content": ANSWER}]


@pytest.fixture
def saved(tmp_path):
    def save(data, suffix=".json"):
        path = tmp_path / f"file{suffix}"
        if suffix == ".csv":
            pd.DataFrame(data).to_csv(path, index=False)
        else:
            path.write_text(json.dumps(data), encoding="utf-8")
        return path

    return save


def only_question(path, **columns):
    [question] = load_questions(path, columns).questions
    return question


def history_of(question):
    return question.model_dump()["history"]


@pytest.mark.parametrize(
    "data",
    [
        {"testRunData": {"testCases": [DEEPEVAL], "conversationalTestCases": []}},
        {"results": {"prompts": [{"raw": "x"}], "results": [PROMPTFOO]}, "config": {"tests": [PROMPTFOO_TEST]}},
        {"rows": [AZURE | {"outputs.groundedness.groundedness": 5}], "metrics": {}},
        {"conversationTurns": [BEDROCK | {"output": BEDROCK_OUTPUT}]},
        [{"conversationTurns": [{"inputRecord": BEDROCK, "output": BEDROCK_OUTPUT}]}],
        [{"inputs": {"question": Q}, "outputs": {"answer": ANSWER, "context": [CHUNK]}, "expected": REFERENCE}],
        {"questions": [Q], "answers": [ANSWER], "contexts": [[CHUNK]], "ground_truths": [[REFERENCE]]},
        {"prompt": "Be brief.", "questions": [DEEPEVAL]},
        [{"question": Q, "answer": REFERENCE, "prediction": ANSWER, "retrieved_chunks": [CHUNK]}],
        [{"query": Q, "result": ANSWER, "source_documents": [{"page_content": CHUNK}], "gold": REFERENCE}],
        [DEEPEVAL | {"actualOutput": f"<think>\nOr 55?\n</think>\n{ANSWER}"}],
        [DEEPEVAL | {"actualOutput": f"Or 55?\n</think>\n\n{ANSWER}"}],
        [{"turns": [*TURNS[:3], TURNS[3] | {"retrieval_context": [CHUNK]}], "expected_outcome": REFERENCE}],
    ],
)
def test_other_tools_answers(saved, data):
    [item] = read_answers(saved(data), "file")
    assert (item.question, item.expected_answer, item.answer) == (Q, REFERENCE, ANSWER)
    assert [chunk.text for chunk in item.chunks] == [CHUNK]


HOTPOT = {"_id": "h1", "question": Q, "answer": REFERENCE, "supporting_facts": [["Harbour", 1]]}
HOTPOT["context"] = [["Harbour", ["It is old.", f" {CHUNK}"]], ["Ferry", ["It leaves at 7."]]]
HOTPOT_ON_THE_HUB = HOTPOT | {
    "supporting_facts": {"title": ["Harbour"], "sent_id": [0]},
    "context": {"title": ["Ferry", "Harbour"], "sentences": [["It leaves at 7."], [CHUNK]]},
}


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize(
    "row",
    [
        HOTPOT,
        HOTPOT_ON_THE_HUB,
        {"question": Q, "truth": REFERENCE, "answer": "55 euros", "context": CHUNK},
        {"question": Q, "context": CHUNK, "answers": {"text": [REFERENCE] * 2, "answer_start": [19, 19]}},
        {"Prompt": Q, "Correct answer": REFERENCE, "Evidence": CHUNK, "Source": "a colleague"},
    ],
)
def test_public_and_hand_made_test_sets(saved, row, suffix):
    question = only_question(saved([row], suffix))
    assert (question.question, question.expected_answer, question.other_answers) == (Q, REFERENCE, None)
    assert (question.passages, question.documents) == ([CHUNK], [])


def test_squad_as_it_is_published(saved):
    qas = [{"question": Q, "answers": [{"text": REFERENCE}, {"text": "40"}], "is_impossible": False}]
    qas += [{"question": "Who?", "answers": [], "plausible_answers": [{"text": "Ann"}], "is_impossible": True}]
    data = {"version": "v2.0", "data": [{"title": "Harbour", "paragraphs": [{"context": CHUNK, "qas": qas}]}]}
    first, second = load_questions(saved(data)).questions
    assert (first.expected_answer, first.other_answers, first.passages) == (REFERENCE, ["40"], [CHUNK])
    assert (first.unanswerable, second.unanswerable, second.passages) == (False, True, [])


def test_an_old_systems_answer_is_no_reference(saved):
    assert only_question(saved([{"query": Q, "answer": ANSWER, "retrieved_contexts": [CHUNK]}])).expected_answer is None


def test_unknown_keys_are_named_with_what_to_call_them(saved):
    with pytest.raises(InputError, match=r"Call it one of: question.*--column.*Found: fragen, antworten"):
        load_questions(saved({"fragen": [Q], "antworten": [REFERENCE]}))
    assert only_question(saved({"fragen": [Q]}), question="fragen").question == Q


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize(
    "cells",
    [
        {"conversation_history": HISTORY},
        {"history": [*HISTORY, {"role": "user", "content": Q}]},
        {"chat_history": [[ASKED, REPLIED]]},
        {"chat_history": [["human", ASKED], ["ai", REPLIED]]},
        {"chat_history": [{"inputs": {"question": ASKED}, "outputs": {"answer": REPLIED}}]},
        {"history": [{"type": "human", "data": {"content": ASKED}}, {"type": "ai", "data": {"content": REPLIED}}]},
        {"history": [{"role": "user", "content": [{"type": "text", "text": ASKED}]}, HISTORY[1]]},
        {"Chat history": f"User: {ASKED}\nAssistant: {REPLIED}"},
        {"conversation": HISTORY},
        {
            "user_input": [
                {"content": turn["content"], "type": by} for turn, by in zip(TURNS, ["human", "ai"] * 2, strict=True)
            ]
        },
    ],
)
def test_a_follow_up_keeps_its_history(saved, cells, suffix):
    question = only_question(saved([{"user_input": Q} | cells], suffix))
    assert (question.question, history_of(question)) == (Q, HISTORY)


def test_each_turn_of_a_bedrock_conversation_is_a_row(saved):
    opening = {"prompt": {"content": [{"text": ASKED}]}, "output": {"text": REPLIED}}
    first, second = read_answers(saved({"conversationTurns": [opening, BEDROCK | {"output": BEDROCK_OUTPUT}]}), "file")
    assert (first.history, history_of(second), first.conversation, second.conversation) == (None, HISTORY, "1", "1")


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize("heading", ["expected_answer", "ground_truth", "gt_answer"])
def test_a_list_of_references_is_a_choice(saved, heading, suffix):
    question = only_question(saved([{"question": Q, heading: ["By card.", "In cash."]}], suffix))
    assert (question.expected_answer, question.other_answers) == ("By card.", ["In cash."])


@pytest.mark.parametrize(("cell", "read"), [("nan", None), ("#N/A", None), ("['nan']", None), ("None", "None")])
def test_a_word_for_nothing_is_no_reference(saved, cell, read):
    assert only_question(saved([{"question": Q, "ground_truth": cell}], ".csv")).expected_answer == read


@pytest.mark.parametrize("spelling", ["Not_In_Corpus", "not in corpus", "Unanswerable", "not-in-corpus"])
def test_the_spellings_of_not_in_corpus(saved, spelling):
    assert only_question(saved([{"question": Q, "type": spelling}])).type == "not_in_corpus"


@pytest.mark.parametrize(
    "chunks", [[TABLE, "Tax is in.", "So."], ["So.", "Prices.", TABLE], [TABLE, TABLE], ["a", "b"]]
)
def test_a_table_among_joined_chunks_stays_whole(chunks):
    assert split_at_pipes("|".join(chunks)) == chunks


@pytest.mark.parametrize(
    ("cell", "chunks", "told"),
    [("One.\nTwo.", 1, True), ("One. Two.", 1, False), ('["One.\\nMore.", "Two."]', 2, False)],
)
def test_passages_on_the_lines_of_one_cell_are_one_chunk_and_that_is_said(saved, caplog, cell, chunks, told):
    [item] = read_answers(saved([{"question": Q, "answer": ANSWER, "chunks": cell}], ".csv"), "file")
    assert (len(item.chunks), "counts as one chunk" in caplog.text) == (chunks, told)


def test_deepevals_sources_are_taken_apart_and_a_doubtful_split_is_named(saved, caplog):
    cells = f"deepeval_source=a.md,deepeval_context={CHUNK}|Plain.", "a | b\n--- | ---\n1 | 2"
    first, _ = read_answers(saved([DEEPEVAL | {"retrievalContext": cell} for cell in cells], ".csv"), "file")
    assert [(chunk.document, chunk.text) for chunk in first.chunks] == [("a.md", CHUNK), ("", "Plain.")]
    assert "line 3: the split at | is doubtful" in caplog.text


SHEET = {"#": 7, "Question": Q, "Expected answer": REFERENCE, "Source": "guide\\fees.md", "Quote": CHUNK}
SHEET |= {"Chat history": f"User: {ASKED}\nBot: {REPLIED}", "Category": "fees", "Owner": "Ann", "Empty": ""}


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "docs" / "guide").mkdir(parents=True)
    text = "Welcome to the harbour. The [mooring fee](rates.md) is 40 euros a night. Pay at the office."
    (tmp_path / "docs" / "guide" / "fees.md").write_text(text, encoding="utf-8")
    return tmp_path / "docs"


def test_a_teams_sheet_is_read_whole_and_what_is_ignored_is_named(saved, documents):
    test_set = load_questions(saved([SHEET], ".csv"))
    assert str(test_set.columns) == (
        "Columns read: # as id, Question, Expected answer, Source as source_document, Quote as source_passage, "
        "Chat history as history, Category as type. Ignored: Owner."
    )
    named = test_set.about(load_corpus(documents))
    assert (named.questions[0].id, named.questions[0].documents, named.hash) == ("7", ["fees.md"], test_set.hash)
    assert problems(test_set, load_corpus(documents)) == []


def test_a_passage_that_is_not_found_is_shown_beside_the_nearest(saved, documents):
    [problem] = problems(load_questions(saved([SHEET | {"Quote": "fee is 45 euros a night"}])), load_corpus(documents))
    assert problem.endswith('is not in fees.md. The nearest is: "fee is 40 euros a night."')


def test_a_guess_that_the_cells_belie_is_dropped(saved):
    test_set = load_questions(saved([SHEET | {"Source": "a call", "Category": {"a": 1}}] * 2))
    assert [(each.id, each.type, each.documents) for each in test_set.questions] == [("1", None, []), ("2", None, [])]
    assert {"#", "Source", "Category"} <= set(test_set.columns.ignored)


def test_a_choice_of_columns_goes_before_their_names(saved):
    path = saved([SHEET | {"meta": {"truth": "Forty."}}])
    question = only_question(path, reference="meta.truth", type="")
    assert (question.expected_answer, question.type) == ("Forty.", None)
    with pytest.raises(InputError, match=r"no field refrence here. The nearest is reference"):
        only_question(path, refrence="Owner")
    with pytest.raises(InputError, match=r"no column Ownr to read as type. Found: #, Question"):
        only_question(path, type="Ownr")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate --questions file.csv --retrieval-only --set retrieval.mode=bm25 --set store.kind=memory",
        "questions check file.csv",
        "doctor --questions file.csv",
        "score file.csv --metrics conciseness --column response=Owner",
    ],
)
def test_commands_take_a_choice_and_say_what_they_read(saved, documents, command, monkeypatch, capsys):
    monkeypatch.chdir(saved([SHEET | {"2031": "Forty."}], ".csv").parent)
    for check in ("machine.packages", "machine.quarto", "study.models"):  # what `doctor` finds there varies by machine
        monkeypatch.setattr(f"rag.cli.doctor.{check}", lambda *_: [])
    with pytest.raises(SystemExit) as ended:
        main([*command.split(), "--corpus", "docs", "--column", "reference = 2031"])
    said = "".join(capsys.readouterr())
    assert "2031 as expected_answer" in said and "Ignored: Expected answer" in said
    assert ended.value.code == 0, said
    if command.startswith("evaluate"):
        [item] = rag.Study.nearest().runs()[0].items
        assert (item.in_knowledge_base, item.scores["source_hit"], history_of(item)) == (True, 1, HISTORY)


def test_python_takes_a_choice_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = rag.score([{"F": Q, "A": ANSWER}], metrics=["conciseness"], columns={"question": "F", "answer": "A"})
    assert (run.items[0].question, run.items[0].answer) == (Q, ANSWER)


KEYS = "question questions answers answer context history turns role content text title sentences supporting_facts"
KEYS += " vars testCase assert response conversationTurns output prompt qas paragraphs inputs conversation Source #"


def tangle(chance, depth):
    kind = chance.random() if depth else 1
    if kind < 0.4:
        return {key: tangle(chance, depth - 1) for key in chance.sample(KEYS.split(), chance.randrange(5))}
    if kind < 0.65:
        return [tangle(chance, depth - 1) for _ in range(chance.randrange(3))]
    return chance.choice(["", "user", "a.md", "['a'", "[{'role': 'ai'}]", "{'text': 1}", 0, 1.5, True, None])


def test_any_tangle_of_known_keys_is_read_or_gets_a_plain_error():
    chance, read = random.Random(0), 0
    for _ in range(1500):
        row = {key: tangle(chance, 3) for key in chance.sample(KEYS.split(), 3)}
        row = {"question": Q, "response": ANSWER} | row if chance.random() < 0.7 else row
        with contextlib.suppress(InputError):
            read += len(read_answers(chance.choice([row, [row]]), "rows"))
    assert read > 300
