import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from rag.corpus import load_corpus
from rag.errors import InputError
from rag.tabular.questions import load_questions, problems, stratified

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "data" / "sample"
FIRST = "cbi_speech_2025_06_11.txt"


def write(folder, rows, encoding="utf-8"):
    (folder / "set.json").write_text(json.dumps(rows, ensure_ascii=False), encoding=encoding)
    return folder / "set.json"


def test_the_test_set_is_frozen_and_apart_from_the_tuning_set():
    test, tuning = (load_questions(ROOT / "tests" / f"{name}_questions.json") for name in ("test", "tuning"))
    assert ".v" in test.version(), "run `rag questions freeze tests/test_questions.json`"
    assert len(test.questions) == 40
    assert sum(question.unanswerable for question in test.questions) >= 6
    assert sum(question.documents == [FIRST] for question in test.questions) >= 6
    assert not {p for q in test.questions for p in q.passages} & {p for q in tuning.questions for p in q.passages}


def test_a_change_makes_a_new_version_and_the_old_one_stays(tmp_path):
    rows = [{"id": 1, "question": "Qué?"}]
    assert load_questions(write(tmp_path, rows)).version(freeze=True) == "set.v1.json"
    assert load_questions(write(tmp_path, rows, "utf-16")).version(freeze=True) == "set.v1.json"
    assert load_questions(write(tmp_path, [{"id": 1, "question": "Why?"}])).version(freeze=True) == "set.v2.json"
    assert load_questions(tmp_path / "set.v1.json").questions[0].question == "Qué?"


def test_a_passage_in_the_wrong_document_is_traced(tmp_path):
    corpus, rows = load_corpus(SAMPLE / "speeches"), json.loads((SAMPLE / "questions.json").read_text(encoding="utf-8"))
    assert problems(load_questions(write(tmp_path, rows)), corpus) == []
    right, wrong = rows[0]["source_document"], list(corpus.documents)[-1]
    rows[0]["source_document"] = wrong
    expected = f"set.json, s001: the passage is not in {wrong}. It is in {right}."
    assert problems(load_questions(write(tmp_path, rows)), corpus) == [expected]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({}, "no rows"),
        ([{"id": "a", "question": " ", "reference": "So."}], "row 1: question"),
        ([{"id": "a", "question": "?"}, {"id": "b", "type": "factual"}], "row 2: question is missing"),
        ([{"id": "a", "question": "?"}] * 2, "a: 2 rows have this id"),
        ([{"id": "a", "question": "?", "source_document": ["x", "y"], "source_passage": "z"}], "as many entries"),
    ],
)
def test_bad_rows_are_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        load_questions(write(tmp_path, rows))


def test_only_a_question_with_nothing_to_go_on_is_unanswerable(tmp_path):
    nulls = {"question": "?", "source_document": None, "source_passage": None}
    rows = [nulls | {"id": "a", "expected_answer": None}, nulls | {"id": "b", "expected_answer": "Not in the corpus."}]
    rows += [nulls | {"id": "c", "type": "factual", "expected_answer": "Six."}, {"id": "d", "question": "?"}]
    assert [q.unanswerable for q in load_questions(write(tmp_path, rows)).questions] == [True, True, False, False]


def test_a_small_share_has_every_type_and_phase_one_s_speech():
    share = stratified(load_questions(ROOT / "tests" / "test_questions.json").questions, 5, FIRST)
    assert len(Counter(question.type for question in share)) == 4
    assert sum(question.documents == [FIRST] for question in share) == 1


def test_the_hash_of_the_published_set_stands():
    published = json.loads(next((ROOT / "results").glob("phase_2_*.json")).read_text(encoding="utf-8"))["provenance"]
    assert load_questions(ROOT / "tests" / published["test_set"]).hash == published["test_set_hash"]


@pytest.mark.parametrize(("name", "method"), [("set.csv", "to_csv"), ("set.xlsx", "to_excel")])
def test_a_sheet_is_the_same_set_as_its_json_and_freezes_as_json(tmp_path, name, method):
    rows = json.loads((ROOT / "tests" / "test_questions.json").read_text(encoding="utf-8"))
    getattr(pd.DataFrame(rows), method)(tmp_path / name)
    sheet = load_questions(tmp_path / name)
    assert [sheet.version(freeze=True), sheet.version(freeze=True)] == ["set.v1.json"] * 2
    assert load_questions(tmp_path / "set.v1.json").hash == sheet.hash == load_questions(write(tmp_path, rows)).hash


@pytest.mark.parametrize(
    "row",
    [
        {"query": "Q?", "gt_answer": "A.", "context": "P."},
        {"user_input": "Q?", "reference": "A.", "reference_contexts": ["<1-hop>\n\nP."], "retrieved_contexts": ["x"]},
        {"question": "Q?", "ground_truths": ["A."], "contexts": ["P."]},
        {"input": "Q?", "actual_output": "x", "expected_output": "A.", "context": ["P."]},
        {"question": "Q?", "answer": "A.", "source_passage": "P.", "context": "a note"},
    ],
)
def test_other_tools_sets(tmp_path, row):
    [q] = load_questions(write(tmp_path, [row])).questions
    assert (q.id, q.question, q.expected_answer, q.passages, q.type) == ("1", "Q?", "A.", ["P."], None)
