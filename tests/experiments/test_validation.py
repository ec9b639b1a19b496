"""Measuring a judge. The judge here knows only which words a text has, so each figure is known."""

import json
from pathlib import Path

import pytest

from rag import InputError, Study
from rag.experiments.validation import figures, result
from rag.judges.base import JUDGES
from tests.analysis.made_up import item, run, saved

SETTINGS = '# Ours.\n[judge]\nkind = "words"  # for now\n\n[pass]\nconciseness = 0\n'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.setitem(JUDGES, "words", "tests.judges.test_grading:WordJudge")
    monkeypatch.setattr(figures, "RESAMPLES", 20)
    monkeypatch.chdir(tmp_path)
    Path("rag.toml").write_text(SETTINGS, encoding="utf-8")
    Path("labels").mkdir()


def write(name, rows):
    Path("labels", f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")


def test_a_folder_of_labels_is_scored_and_saved_without_its_text():
    true, false = "The toll is 4 euro.", "The toll is 9 euro."
    texts = [(true, "en"), (false, "en"), (true, "de"), (false, "de")]
    grounded = [
        {"id": n, "question": "", "contexts": [true], "answer": text, "supported": text == true, "language": language}
        for n, (text, language) in enumerate(texts)
    ]
    write("grounded_toll", grounded)
    pair = {"question": "Toll?", "reference": true}
    pairs = [(false, true, 2), (true, false, -2)]
    write(
        "preference",
        [pair | {"id": r, "answer_a": a, "answer_b": b, "human": {"overall": [r, r]}} for a, b, r in pairs],
    )
    answers = [(true, True), ("Four euro.", True), (false, False), ("Unknown.", False)]
    rows = [
        {"question": f"Toll {n}?", "answer": a, "correct": c, "declines": n == 3} for n, (a, c) in enumerate(answers)
    ]
    write("correct_toll", [row | {"references": ["€4", "4 euro"]} for row in rows])
    study = Study.load()
    measured = study.validate("labels")
    perfect = {"balanced_accuracy": 1, "auroc": 1}
    assert measured.table() == {
        "pass_or_fail": {"balanced_accuracy": 0.75},
        "correct_toll": {"balanced_accuracy": 0.75, "good_answers_failed": 0.5, "accuracy": 0.6667},
        "declines_toll": {"balanced_accuracy": 1},
        "preference": {"pearson": 1},
        **dict.fromkeys(["grounded_toll", "grounded_toll:de", "grounded_toll:en"], perfect),
    }
    assert "its PASS and FAIL agree with theirs 75% of the time" in measured.headline
    assert [len(view(measured).rows) for view in (result.pass_or_fail, result.other_verdicts, result.by_language)] == [
        3,
        3,
        2,
    ]
    assert study.validation().table() == measured.table()
    assert "euro" not in next(Path("results").glob("judge_*.json")).read_text(encoding="utf-8")
    halves = [study.validate("labels", split=split).outcomes for split in ("fit", "held-out")]
    assert sorted((o.set, o.id) for half in halves for o in half) == sorted((o.set, o.id) for o in measured.outcomes)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("grounded_toll.jsonl", '\n{"id": 1}', r"grounded_toll\.jsonl, line 2: question is missing"),
        ("mine.csv", "question,reference,answer,correct\nToll?,4,4,maybe", "line 2: correct must be true or false"),
        ("mine.csv", "question,answer,correct\nToll?,4,yes", "references is missing"),
    ],
)
def test_a_fault_in_a_file_of_labels_is_named(name, text, words):
    Path(name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        Study.load().validate(name)


def reviewed(strict, size=40):
    """A strict person fails a right answer that goes on and on, which the judge passes."""
    rows = []
    for number in range(size):
        answer = ("Port 80.", "Port 90.", "Port 80." + " And so on." * 30)[number % 3]
        right = number % 3 == 0 or (number % 3 == 2 and not strict)
        label = "PASS" if right else "FAIL — generation"
        rows.append(item(f"q{number}", label, "human", answer=answer, expected_answer="Port 80."))
    return str(saved(run(*rows, item("other", by="model")), Path("reviewed.json")).path)


def test_a_run_that_a_person_has_reviewed_is_a_set():
    assert Study.load().validate(reviewed(strict=True)).table()["reviewed"]["accuracy"] == 27 / 40


def test_settings_that_hold_a_fit_still_open(caplog):
    fit = '[judge.fitted]\njudge = "local 3"\nlabels = 40\nweights = [-9, 0, 0, 0]\n'
    Path("rag.toml").write_text(SETTINGS + fit, encoding="utf-8")
    scored = Study.load().score(reviewed(strict=False, size=1), metrics=["correctness"])
    assert scored.items[0].scores == {"correctness": 1} and "[judge.fitted] is ignored" in caplog.text


def test_whole_answers_are_measured_with_and_without_their_references():
    chunk = "The toll is 4 euro. The toll is 9 euro for vans."
    answers = [("The toll is 4 euro.", True, 1), ("The toll is 9 euro.", False, 1), ("The toll is free.", False, 0)]
    shared = {"question": "The toll is?", "history": [], "reference": "The toll is 4 euro.", "contexts": [chunk]}
    rows = [{"id": text, "answer": text, "passes": good, "published": {"rl_f": f}} for text, good, f in answers]
    write("passes_toll", [shared | row for row in rows])
    measured = Study.load().validate("labels")
    assert measured.table() == {
        "passes_toll": {"balanced_accuracy": 1, "good_answers_failed": 0},
        "passes_toll_no_reference": {"balanced_accuracy": 0.75, "good_answers_failed": 0},
    }
    assert measured.figure("passes_toll_no_reference", "balanced_accuracy", "published").value == 0.75
    assert "3 whole answers" in measured.headline and "fails 0% of the good ones" in measured.headline
