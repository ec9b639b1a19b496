from rag.records.runs import load_record
from rag.records.schema import FAIL_GENERATION, PASS
from rag.views.widget import Review
from tests.analysis.made_up import item, run, saved


def test_confirm_skip_and_change(tmp_path):
    made = saved(run(item("a"), item("b"), item("c"), item("read", by="human")), tmp_path / "run.json")
    review = Review(made, made.annotate, "all", blind=False)
    review.save.click()
    review.skip.click()
    review.label.value = FAIL_GENERATION
    review.save.click()
    found = [(row.annotation.label, row.annotation.by, row.annotation.note) for row in load_record(made.path).items]
    assert found[:3] == [(PASS, "human", "a reason"), (PASS, "rule", "a reason"), (FAIL_GENERATION, "human", "")]
    assert review.save.disabled
    review.back.click()
    assert review.label.value == FAIL_GENERATION


def test_a_blind_review_proposes_nothing_and_reports_a_failed_save(tmp_path):
    made = saved(run(item()), tmp_path / "run.json")
    review = Review(made, made.annotate, "random", blind=True)
    review.save.click()
    assert (review.status.value, review.note.value) == ("Choose a label first.", "")
    made.path.unlink()
    review.label.value = PASS
    review.save.click()
    assert review.status.value.startswith("Not saved.")
