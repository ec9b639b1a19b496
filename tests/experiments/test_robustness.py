import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rag
from rag.cli import main
from rag.config import ModelSettings
from rag.experiments.robustness.perturbations import RULES, copies_of, keeps_meaning
from rag.records.schema import Question
from rag.tabular.questions import load_questions

TEST_SET = Path(__file__).parents[1] / "test_questions.json"
AWKWARD = "Why didn't the US firms' risks fall by -1.5% to €1,200 before 3 May 2024-25, and not nine?"


@pytest.mark.parametrize(
    ("kind", "copy"),
    [
        ("casual", "why didn't the us firms risks fall by -1.5% to €1,200 before 3 may 2024-25 and not nine"),
        ("keywords", "Why didn't US firms risks fall -1.5% €1,200 before 3 May 2024-25 not nine"),
        ("synonyms", AWKWARD.replace("Why", "For what reason").replace("risks fall", "dangers drop")),
    ],
)
def test_the_rules_by_hand(kind, copy):
    assert RULES[kind](AWKWARD, random.Random(0)) == copy


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*AWKWARD.split(), "note", "nonce", "seen", "Marsh", "aaaa"])), st.randoms())
def test_no_slip_touches_or_makes_a_figure_a_month_or_a_negation(words, chance):
    question = " ".join(words)
    for rule in RULES.values():
        copy = rule(question, chance)
        assert keeps_meaning(question, copy)
        assert re.findall(r"-?\d[\d.,-]*\d%?|\d", copy) == re.findall(r"-?\d[\d.,-]*\d%?|\d", question)


@settings(derandomize=True, deadline=None)
@given(st.text(), st.randoms())
def test_any_text_can_be_retyped(text, chance):
    assert all(isinstance(rule(text, chance), str) for rule in RULES.values())


def test_the_command_writes_seeded_copies_that_point_to_their_originals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def perturbed(seed):
        with pytest.raises(SystemExit, match="0"):
            main(
                ["questions", "perturb", str(TEST_SET), "--output=c.json", f"--seed={seed}", "--kinds", ",".join(RULES)]
            )
        return load_questions(tmp_path / "c.json").questions

    copies, originals = perturbed(0), {row.id: row for row in load_questions(TEST_SET).questions}
    assert copies == perturbed(0) != perturbed(1)
    assert len(copies) > 3.5 * len(originals)
    for copy in copies:
        original = originals[copy.original]
        assert copy.question != original.question
        assert (copy.expected_answer, copy.passages, copy.type) == (
            original.expected_answer,
            original.passages,
            original.type,
        )


def test_further_copies_differ_from_each_other_and_leave_the_first_alone(cache):
    questions = [Question(id="q", question="Why did the Governor expect inflation to fall during the winter?")]
    one, many = (copies_of(questions, ["typos", "casual"], 0, ModelSettings(), cache, copies) for copies in (1, 4))
    assert [row.id for row in many] == ["q-typos", "q-typos-2", "q-typos-3", "q-typos-4", "q-casual"]
    assert len({row.question for row in many}) == 5
    assert [many[0], many[-1]] == one


def test_a_paraphrase_that_changes_the_sense_is_left_out(endpoint, cache):
    replies = {
        "a": 'Here it is:\n"In 2020, what was the toll at Ardle?"',
        "b": "What was the toll at Ardle in 2021?",
        "c": "What was the toll in 2020?",
        "d": "What was not the toll at Ardle in 2020?",
        "e": "The toll at Ardle in 2020 was 4 euro.",
    }
    endpoint.reply = lambda body: replies[body["messages"][-1]["content"].strip()[-2]]
    questions = [Question(id=id, question=f"What was the toll at Ardle in 2020, {id}?") for id in replies]
    [copy] = copies_of(questions, ["paraphrase"], 0, ModelSettings(base_url=endpoint.url), cache)
    assert (copy.original, copy.question) == ("a", "In 2020, what was the toll at Ardle?")


EXACT = """
import json
ROWS = {row["question"].lower().rstrip("?"): row for row in json.load(open("questions.json"))}

def ask(question):
    row = ROWS.get(question.lower().rstrip("?"))
    return (row["expected_answer"], [row["source_passage"]]) if row else ("I don't know.", ["Nothing."])
"""


def test_a_system_that_needs_exact_spelling_loses_on_typos_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"question": f"What does bridge {n} charge?", "expected_answer": f"It charges {n} euro."}
        | {"source_passage": f"The charge for crossing this bridge is {n} euro."}
        for n in range(2, 14)
    ]
    Path("questions.json").write_text(json.dumps(rows), encoding="utf-8")
    Path("exact.py").write_text(EXACT, encoding="utf-8")
    changes = ["questions.test=questions.json", "system.kind=python", "system.function=exact.py:ask"]
    study = rag.Study(tmp_path, overrides=changes)
    result = rag.robustness(study, kinds="typos,casual", answers=3)
    frame = rag.robustness(study, replay=result.path).frame.set_index(["metric", "kind"])
    assert frame.loc["source_hit"][["mean", "n"]].values.tolist() == [[-1, 12], [0, 12]]
    assert frame.loc["factual_correctness"][["mean", "n"]].values.tolist() == [[-1, 3], [0, 3]]
    assert repr(result.table()).count("*") == 1
    assert "passage missed, fails" in repr(result.examples())


def test_the_pipeline_is_run_with_both_retrievers(study_folder):
    study = rag.Study.load(study_folder / "rag.toml")
    result, again = (rag.robustness(study, phase=2, kinds=["keywords"], limit=4, answers=0) for _ in range(2))
    assert [result.path] == [again.path] == study.store.paths()
    assert list(result.frame.retriever.unique()) == ["dense", "hybrid"]
    assert all(row.answer is None for row in result.record.items)
    assert [axes.get_title("left") for axes in result.plot().axes] == ["dense", "hybrid"]
