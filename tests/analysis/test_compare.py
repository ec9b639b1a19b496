import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rag
from rag.analysis.frames import means, pass_rate
from rag.analysis.paired import corrected, difference
from rag.cli import main
from rag.records.schema import FAIL_GENERATION, PASS
from tests.analysis.made_up import full_run, item, run, saved


def scored(**metrics):
    rows = zip(*metrics.values(), strict=True)
    return run(*(item(f"q{n}", scores=dict(zip(metrics, row, strict=True))) for n, row in enumerate(rows)))


def repeated(made, times):
    rows = [
        row.model_copy(update={"id": f"{row.id}-r{n}", "original": row.cluster, "repeat": n})
        for row in made.items
        for n in range(1, times + 1)
    ]
    return run(*rows)


def results(a, b, metrics=None):
    return {row["metric"]: row for row in rag.compare(a, b, metrics).verdicts()}


def test_holms_correction_on_numbers_worked_by_hand():
    assert corrected([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert corrected([0.02, 0.02, 0.5], [2, 1, 1]) == pytest.approx([0.04, 0.04, 0.5])
    assert corrected([]) == []


def test_a_difference_uses_only_the_clusters_scored_on_both_sides():
    assert difference({"a": 0.2, "b": None, "c": 1, "d": 0}, {"a": 0.7, "b": 1, "c": None})[::3] == pytest.approx(
        (0.5, 1)
    )
    assert difference({}, {})[3:] == (0, 1)


def test_lower_is_better_and_a_small_steady_gain_is_found():
    before = [n / 25 for n in range(20)]
    after = [value + 0.05 for value in before]
    found = results(scored(f1=before, hallucination=before), scored(f1=after, hallucination=after))
    assert (found["f1"]["verdict"], found["hallucination"]["verdict"]) == ("better", "worse")
    assert found["hallucination"]["difference"] == pytest.approx(0.05)


def test_a_metric_under_two_names_or_one_that_never_moved_costs_nothing():
    before, after = [0] * 20, [1] * 6 + [0] * 14
    alone = results(scored(f1=before), scored(f1=after))["f1"]["p"]
    a, b = (
        scored(f1=v, factual_correctness=v, hallucination=[1 - x for x in v], recall=before) for v in (before, after)
    )
    assert results(a, b)["f1"]["p"] == alone
    assert results(scored(f1=before, recall=before), scored(f1=after, recall=after[::-1]))["f1"]["p"] == 2 * alone


@pytest.mark.parametrize("n", [20, 40])
def test_a_large_gain_in_the_pass_rate_is_found_among_every_metric(n):
    assert results(full_run(0, n), full_run(3, n))["pass"]["verdict"] == "better"


def test_identical_runs_and_tiny_ones_are_inconclusive():
    assert {(row["difference"], row["p"], row["verdict"]) for row in results(full_run(2), full_run(2)).values()} == {
        (0, 1, "inconclusive")
    }
    for n in (1, 2):
        assert results(scored(f1=[0] * n), scored(f1=[1] * n))["f1"]["verdict"] == "inconclusive"
    a, b = scored(f1=[None]), scored(f1=[1])
    assert "f1" not in results(a, b) and "Not compared" in rag.compare(a, b).warnings[0]
    assert results(a, b, "f1")["f1"] == dict.fromkeys(("difference", "low", "high")) | {
        "metric": "f1",
        "p": 1,
        "n": 0,
        "verdict": "inconclusive",
    }


SCORE = st.one_of(st.none(), st.sampled_from([0, 1]), st.floats(0, 1))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(SCORE, SCORE, st.floats(0, 0.5), st.floats(0.4, 1)), min_size=1, max_size=25))
def test_interval_p_and_verdict_agree_and_mirror_when_the_runs_swap(rows):
    columns = list(zip(*rows, strict=True))
    a, b = scored(f1=columns[0], recall=columns[2]), scored(f1=columns[1], recall=columns[3])
    forth, back = results(a, b), results(b, a)
    json.dumps(forth, allow_nan=False)
    for metric, row in forth.items():
        assert row["low"] <= row["difference"] <= row["high"]
        assert (row["verdict"] == "inconclusive") == (row["p"] >= 0.05)
        assert {"better": row["low"] > 0, "worse": row["high"] < 0}.get(row["verdict"], True)
        assert (row["low"], row["p"]) == pytest.approx((-back[metric]["high"], back[metric]["p"]))


def test_repeats_add_no_evidence_and_pair_with_a_plain_run():
    a, b = full_run(1, 12), full_run(3, 12)
    plain = rag.compare(a, b)
    for found in (rag.compare(repeated(a, 3), repeated(b, 5)), rag.compare(a, repeated(b, 4))):
        assert found.differences.p.tolist() == pytest.approx(plain.differences.p.tolist())
        assert found.differences.n.tolist() == plain.differences.n.tolist()
        assert (len(found.flipped), found.warnings) == (len(plain.flipped), plain.warnings)
    assert pass_rate(repeated(b, 4).record) == pass_rate(b.record)
    assert means([repeated(b, 4)]).low.tolist() == pytest.approx(means([b]).low.tolist())
    assert "48 answers count as 12 rows" in repr(repeated(b, 4).summary())


def test_copies_are_one_cluster_and_can_be_set_against_their_originals():
    copies = [item(f"q1-{way}", FAIL_GENERATION, original="q1") for way in ("typo", "caps")]
    mixed = run(item("q1"), item("q2"), *copies)
    assert results(mixed, mixed)["pass"]["n"] == 2
    assert pass_rate(mixed.record)[::3] == (0.5, 2)
    assert results(run(item("q1")), run(*copies))["pass"]["difference"] == -1


def test_renumbered_rows_are_paired_by_their_text():
    a = run(item("1", question="Who?"), item("2", FAIL_GENERATION, question="When?"))
    b = run(item("1", FAIL_GENERATION, question="When?"), item("2", question="Who?"))
    found = rag.compare(a, b)
    assert (len(found.pairs), found.flipped) == (2, [])


@pytest.mark.parametrize(("metric", "good", "bad"), [("faithfulness", 0.9, 0.1), ("hallucination", 0.1, 0.9)])
def test_a_mean_that_rose_as_rows_went_unscored_is_called_out(metric, good, bad):
    before = scored(**{metric: [good] * 10 + [bad] * 10})
    (warning,) = rag.compare(before, scored(**{metric: [good] * 10 + [None] * 10})).warnings
    assert "just because more rows went unscored" in warning and metric in warning
    assert not rag.compare(before, scored(**{metric: [good] * 19 + [None]})).warnings


def test_the_command_lists_settings_and_flips_outside_any_study(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, label, words in (("a", FAIL_GENERATION, "old"), ("b", PASS, "new")):
        made = run(item("x", label, answer=f"\x1b[2Jthe {words} answer"), item("y"), judge=words)
        made.record.config = {"prompt": {"after": f"{words} prompt"}, "retrieval": {"top_k": 4}, "gates": [words]}
        saved(made, Path(f"{name}.json"))
    saved(run(item("other")), Path("c.json"))

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["compare", *arguments])
        return stop.value.code, *capsys.readouterr()

    status, out, _ = call("a.json", "b.json")
    assert status == 0 and "\x1b" not in out and "top_k" not in out and "gates" not in out
    assert all(words in out for words in ("old prompt", "new prompt", "old answer", "new answer", "needs about"))
    _, out, err = call("a.json", "b.json", "--json")
    assert list(json.loads(out)[0]) == ["metric", "difference", "low", "high", "p", "n", "verdict"]
    assert json.loads(out)[0]["difference"] == 0.5 and "different judges" in err
    assert call("a.json", "b.json", "--metrics", "f2")[::2] == (2, "There is no metric 'f2'. The nearest is f1.\n")
    assert call("a.json", "c.json")[0] == call("a.json", "missing.json")[0] == 2
