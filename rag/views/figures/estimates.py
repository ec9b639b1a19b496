"""Figures of means: a dot for the mean, a line for its 95% interval, and the rows covered beside it."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from rag.analysis import frames
from rag.analysis.paired import Paired
from rag.analysis.rows import NamedRecord, titles
from rag.views import links
from rag.views.theme import BLUE, GREY, INK, PHASE_COLOURS, RED, Plot, canvas, nothing, run_colours, shortened
from rag.views.wording import coverage, level, name, number

LEGEND = "Each dot is a mean, and its line is the 95% interval."
VERDICT_COLOURS = {"better": BLUE, "worse": RED, "inconclusive": GREY}


def scores_by_phase(runs: Sequence[NamedRecord], metrics: Sequence[str] = frames.HEADLINE) -> Plot:
    """A panel for each metric, and in it a line for each run."""
    return _panels(frames.means(runs, metrics=metrics), "metric", runs, "A panel for each score")


def scores_by_type(runs: Sequence[NamedRecord], metric: str = "pass") -> Plot:
    """One metric: a panel for each question type, and in it a line for each run."""
    frame = frames.means(runs, "type", [metric]).sort_values("type")
    return _panels(frame, "type", runs, f"The {name(metric)} for each type of question")


def abstention(runs: Sequence[NamedRecord]) -> Plot:
    """The share declined, of the questions that a run could answer and of those that it could not."""
    frame = frames.abstention(runs).sort_values("questions").assign(metric="declined")
    return _panels(frame, "questions", runs, "The share declined, by whether the answer was there to find")


def paired_changes(paired: Paired, metrics: Sequence[str] = frames.HEADLINE) -> Plot:
    """The mean change in each metric from one run to the other. Also `rag.compare(a, b).plot()`."""
    frame = paired.differences.rename(columns={"difference": "mean"})
    frame = frame.assign(line=frame.metric.map(name))[frame.metric.isin(metrics)]
    if frame.empty:
        return nothing("No question can be paired.")
    first, second = titles([paired.a, paired.b])
    warnings = paired.warnings_on(frame.metric)
    warning = "\n".join(textwrap.fill(f"Warning: {text}", 100) for text in warnings)
    verdicts = ", ".join(f"{row.line}: {row.verdict}" for row in frame.itertuples())
    height = 1 + 0.32 * len(frame) + 0.17 * len(warning.splitlines())
    figure, (axes,) = canvas(height, alt=f"The change in each score from {first} to {second}. {verdicts}.")
    figure.rows = {f"{first} beside {second}": links.rows(paired.b, beside=paired.a.name)}
    colours = {row.line: VERDICT_COLOURS[row.verdict] for row in frame.itertuples()}
    dots(axes, frame, colours, lambda row: f"{number(row.mean, signed=True)} {row.verdict}", signed=True)
    axes.set(title=f"From {first} to {second}", xlabel="Change, with its 95% interval")
    if warning:
        figure.supxlabel(warning, color=RED, size="small", x=0.01, ha="left")
    return figure


def changes_by_kind(frame: pd.DataFrame, metric: str) -> Plot:
    """A panel for each retriever, and in it the change that each kind of perturbed copy makes."""
    if frame.empty:
        return nothing("No pair has this score.")
    groups, kinds = list(frame.assign(line=frame.kind).groupby("retriever", sort=False)), frame.kind.unique()
    alt = f"For each retriever, the change in {name(metric)} that each kind of copy makes, with its interval."
    figure, panels = canvas(1.1 + 0.3 * len(kinds), columns=len(groups), alt=alt, sharey=True)
    for axes, (retriever, group) in zip(panels, groups, strict=True):
        dots(axes, group, dict.fromkeys(kinds, BLUE), lambda row: number(row.mean, signed=True), signed=True)
        axes.set_title(retriever)
    figure.supxlabel(f"Change in {name(metric)}, with its 95% interval", size="medium")
    return figure


def scores_by_size(frame: pd.DataFrame) -> Plot:
    """A panel for each metric, and in it a line for each phase as the corpus grows."""
    if frame.empty:
        return nothing("No row has such a score.")
    groups, sizes = list(frame.groupby("metric", sort=False)), sorted(frame.documents.unique())
    alt = "Each score against the number of documents, with a line for each phase."
    figure, panels = canvas(3.2, columns=len(groups), alt=alt, sharey=True)
    for axes, (metric, group) in zip(panels, groups, strict=True):
        for phase, line in group.groupby("phase"):
            colour = PHASE_COLOURS.get(f"Phase {phase}", GREY)
            axes.fill_between(line.documents, line.low, line.high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(line.documents, line["mean"], "o-", color=colour, label=f"Phase {phase}")
        axes.set(title=name(metric), xscale="log", ylim=(0, 1.03))
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
    panels[-1].legend(loc="lower left", ncols=2, reverse=True)
    figure.supxlabel("Documents in the corpus, on a log scale. Means with 95% intervals", size="medium")
    return figure


def _panels(frame: pd.DataFrame, panel: str, runs: Sequence[NamedRecord], what: str) -> Plot:
    if not frame.n.sum():
        return nothing("No row has such a score.")
    groups = list(frame.assign(line=frame.title).groupby(panel, sort=False))
    columns = min(len(groups), 2)
    rows = math.ceil(len(groups) / columns)
    alt = f"{what}, with the mean and 95% interval of each run."
    figure, panels = canvas(0.4 + rows * (0.6 + 0.27 * len(runs)), rows, columns, alt=alt, sharey=True)
    figure.link_to(runs)
    for axes, (key, group) in zip(panels, groups, strict=False):
        dots(axes, group, run_colours(titles(runs)), mean_label)
        axes.set_title(name(key))
    for axes in panels[len(groups) :]:
        axes.remove()
    figure.supxlabel(LEGEND, size="medium")
    return figure


def mean_label(row: Any) -> str:
    """Such as "11% (1 of 9 passed)", or "0.74 (36 scored)"."""
    return f"{level(row.metric, row.mean)} ({coverage(row.metric, row.mean, row.n)})"


def dots(
    axes: Any, frame: pd.DataFrame, colours: Mapping[str, Any], label: Callable[[Any], str], signed: bool = False
) -> None:
    """A line for each key of `colours`, from the frame's columns line, mean, low, high and n, and its label."""
    rows = {row.line: row for row in frame.itertuples() if row.n}
    for place, (line, colour) in enumerate(colours.items()):
        if row := rows.get(line):
            axes.plot([row.low, row.high], [place, place], color=colour, linewidth=2, alpha=0.6)
            axes.plot(row.mean, place, "o", color=colour, markersize=6.5, clip_on=False)
        where = {"xycoords": axes.get_yaxis_transform(), "xytext": (5, 0), "textcoords": "offset points"}
        axes.annotate(
            label(row) if row else "no rows", (1, place), va="center", size="small", color=INK if row else GREY, **where
        )
    if signed:
        axes.axvline(0, color=INK, linewidth=0.8)
    ticks = [-1, 0, 1] if signed else [0, 0.5, 1]
    axes.set_xticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks])
    axes.set_yticks(range(len(colours)), [shortened(line) for line in colours])
    axes.set(xlim=(ticks[0] - 0.03, 1.03), ylim=(len(colours) - 0.5, -0.5))
    axes.grid(False, axis="y")
