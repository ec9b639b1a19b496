import pytest

from rag import compare
from rag.analysis.frames import means
from rag.views import figures, tables
from tests.analysis.made_up import full_run, item, run

FIGURES = (figures.scores_by_phase, figures.scores_by_type, figures.abstention, figures.labels_by_phase)
TABLES = (tables.scores, tables.by_type, tables.abstention, tables.patterns, tables.agreement, tables.corrected)
STUDIES = {
    "four small phases": lambda: [full_run(phase, 5) for phase in range(4)],
    "retrieval only": lambda: [run(item(label=None, answer=None, scores={"source_hit": 1}))],
    "no rows": lambda: [run(), run(phase=None)],
}


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("study", STUDIES)
def test_every_view_copes_with_small_and_empty_runs(study):
    runs = STUDIES[study]()
    last, both = runs[-1], compare(runs[0], runs[-1])
    plots = [draw(runs) for draw in (*FIGURES, figures.error_patterns)]
    plots += [figures.interference(last), both.plot()]
    plots += [figures.corpus_timeline(last.record.provenance.documents, last.items)]
    for plot in plots:
        plot.draw_without_rendering()
    shown = [build(runs) for build in TABLES]
    shown += [tables.interference(last), both, last.summary(), last.summary("in_knowledge_base")]
    for table in shown:
        assert "nan" not in str(table.html()) + repr(table)


def test_a_figure_draws_the_frames_numbers_on_the_right_lines():
    runs = [full_run(0), full_run(3)]
    figure = figures.scores_by_phase(runs, ["context_precision"])
    expected = means(runs, metrics=["context_precision"]).iloc[1]
    (axes,) = figure.axes
    interval, dot = axes.lines
    assert interval.get_xydata().tolist() == [[expected.low, 1], [expected.high, 1]]
    assert dot.get_xydata().tolist() == [[expected["mean"], 1]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Phase 0", "Phase 3"]
    assert axes.texts[0].get_text() == "no rows"


def test_dollar_signs_in_a_figure_are_no_formula():
    image, _ = figures.scores_by_type([run(item(type=r"$\oops{$"))])._repr_png_()
    assert image.startswith(b"\x89PNG")


def test_a_summary_says_who_judged_and_who_read():
    shown = repr(run(item("a", by="human"), item("b", by="model"), item("c", error="timed out")).summary())
    assert "2 of 3 questions pass" in shown
    assert "Judge: local. A person has read 1 of 3 answers; a model has labelled 1." in shown
