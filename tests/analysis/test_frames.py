from pathlib import Path

import pytest

from rag.analysis import frames
from rag.analysis.documents import displacing
from rag.analysis.rows import titles
from rag.errors import InputError
from rag.records.schema import FAIL_GENERATION, FAIL_RETRIEVAL
from tests.analysis.made_up import item, run


def test_the_pass_rate_counts_refusals_and_errors():
    made = run(
        item("a"),
        item("b", FAIL_GENERATION, abstained=True),
        item("labelled", error="timed out"),
        item("unlabelled", None, error="timed out"),
    )
    assert frames.pass_rate(made.record)[::3] == (0.25, 4)
    assert frames.label_counts([made]).iloc[0].tolist() == [1, 0, 1, 0, 2]


def test_a_run_with_no_labels_has_no_pass_rate():
    assert frames.pass_rate(run(item(label=None)).record).n == 0


def test_means_leave_out_undefined_scores_and_say_so():
    made = run(item("a", scores={"f1": 0.5}), item("b", scores={"f1": None}, undefined={"f1": "declined"}), item("c"))
    assert frames.means([made], metrics=["f1"]).loc[0, ["mean", "n", "rows"]].tolist() == [0.5, 1, 3]
    assert made.frame().query("metric == 'f1'").reason.tolist() == ["", "declined", "not scored"]


def test_relevancy_is_shown_for_answerable_questions_apart():
    made = run(
        item("a", scores={"answer_relevancy": 0.8}), item("b", type="not_in_corpus", scores={"answer_relevancy": 0})
    )
    found = frames.means([made]).set_index("metric")["mean"]
    assert (found["answer_relevancy"], found[frames.ANSWERABLE_RELEVANCY]) == (0.4, 0.8)


def test_splits_keep_unanswerable_questions_apart_from_unindexed_ones():
    made = run(
        item("held", in_knowledge_base=True, abstained=False),
        item("other", FAIL_RETRIEVAL, in_knowledge_base=False, abstained=False),
        item("none", type="not_in_corpus", in_knowledge_base=False, abstained=True),
    )
    split = frames.means([made], "in_knowledge_base", ["pass"]).set_index("in_knowledge_base")["mean"]
    assert split.to_dict() == {"yes": 1, "no": 0, "no answer exists": 1}
    declined = frames.abstention([made]).set_index("questions").declined
    assert declined.to_dict() == {"answerable": 0, "not indexed": 0, "not in the corpus": 1}
    with pytest.raises(InputError, match="Choose from type"):
        frames.means([made], "colour")


def test_runs_of_one_phase_are_never_pooled():
    runs = [run(item()), run(item(label=FAIL_RETRIEVAL)), run(item(), path=Path("b.json")), run(item(), phase=3)]
    assert titles(runs) == ["run (1)", "run (2)", "b", "Phase 3"]
    assert frames.means(runs, metrics=["pass"])["mean"].tolist() == [1, 0, 1, 1]


def test_a_ceiling_run_does_not_stand_for_its_phase():
    plain, ceiling = run(item()), run(item(), path=Path("ceiling.json"))
    ceiling.record.config = {"run": {"oracle": True}}
    assert titles([plain, ceiling]) == ["Phase 2", "Ceiling"]


def test_interference_counts_only_strangers_where_an_indexed_passage_was_missed():
    asked = {"source_document": "a", "chunks": [{"document": name, "text": ""} for name in "abbc"]}
    made = run(
        item("missed", scores={"source_hit": 0}, **asked),
        item("found", scores={"source_hit": 1}, **asked),
        item("unindexed", scores={"source_hit": 0}, in_knowledge_base=False, **asked),
    )
    found = displacing(made.record)[["document", "chunks", "questions", "displaced"]]
    assert found.to_numpy().tolist() == [["b", 2, ["missed"], ["a"]], ["c", 1, ["missed"], ["a"]]]
