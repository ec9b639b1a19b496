"""How far the judge agrees with people: its figures, its calibration, and the planted errors that it misses."""

import pandas as pd

from rag.analysis.intervals import wilson
from rag.experiments.validation.record import Validation
from rag.views.table import Cell, Table
from rag.views.theme import BLUE, GREY, Plot, canvas, nothing
from rag.views.wording import interval, number

UNMEASURED = "The judge has not been measured. Run: rag judge validate"
NAMES = {
    "preference": "Which answer is better",
    "grounded_ragtruth": "Supported: RAGTruth",
    "grounded_wice": "Supported: WiCE",
    "grounded_mtrag": "Supported: MTRAG",
    "planted_changed_figure": "A changed figure, date or name is caught",
    "planted_flipped_direction": "A flipped direction is caught",
    "planted_invented": "An invented sentence is caught",
    "planted_paraphrase": "A faithful paraphrase passes",
    "planted_abstention": "Declining is told from answering",
    "pearson": "Pearson correlation",
    "balanced_accuracy": "balanced accuracy",
    "auroc": "area under the ROC curve",
}
BINS = (0, 0.2, 0.4, 0.6, 0.8, 1)


def against_people(validation: Validation | None) -> Table:
    return _table(
        validation, False, {"judge": "this judge", "word overlap": "word overlap", "published": "stored scores"}
    )


def planted_errors(validation: Validation | None) -> Table:
    return _table(validation, True, {"judge": "this judge", "word overlap": "word overlap"})


def _table(validation: Validation | None, planted: bool, sources: dict[str, str]) -> Table:
    figures = [f for f in (validation.figures if validation else []) if f.set.startswith("planted") == planted]
    cells: dict[tuple[str, ...], Cell] = {
        (f.set, f.metric, f.source): Cell(number(f.value), interval(f.low, f.high)) for f in figures
    }
    rows = [
        [Cell(NAMES.get(f.set, f.set), NAMES.get(f.metric, "")), f.n]
        + [cells.get((f.set, f.metric, source), "–") for source in sources]
        for f in figures
        if f.source == "judge"
    ]
    frame = pd.DataFrame([figure.model_dump() for figure in figures])
    notes = ["Under each figure is its 95% interval."]
    return Table(frame, ["test", "rows", *sources.values()], rows, notes=notes, if_empty=UNMEASURED)


def calibration(validation: Validation | None) -> Plot:
    """For each set, the share that people found supported, by the judge's belief in the answer's weakest claim."""
    outcomes = [o for o in (validation.outcomes if validation else []) if "grounded" in o.set and o.belief is not None]
    if not outcomes:
        return nothing(UNMEASURED)
    sets = pd.DataFrame([outcome.model_dump() for outcome in outcomes]).groupby("set")
    figure, panels = canvas(2.9, 1, len(sets), sharey=True)
    for axes, (name, rows) in zip(panels, sets, strict=True):
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
        for _, group in rows.groupby(pd.cut(rows.belief, BINS, include_lowest=True), observed=True):
            share, belief = wilson(group.label.mean(), len(group)), group.belief.mean()
            axes.plot([belief, belief], [share.low, share.high], color=BLUE, linewidth=2, alpha=0.5)
            axes.plot(belief, share.mean, "o", color=BLUE, clip_on=False)
        axes.set(title=NAMES.get(name, name).removeprefix("Supported: "), xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    panels[0].set_ylabel("Share that people found supported")
    figure.supxlabel("The judge's belief in the answer's weakest claim", size="medium")
    return figure
