"""The labels of a run with repeats."""

from matplotlib.ticker import MaxNLocator

from rag.analysis.repeats import values
from rag.analysis.rows import outcome
from rag.records.schema import Item
from rag.views.theme import LABEL_COLOURS, Plot, canvas, shortened

MOST_QUESTIONS = 60
MARKERS = dict(zip(LABEL_COLOURS, "oXs^D.", strict=False))


def outcomes(questions: dict[str, list[Item]]) -> Plot:
    """A line for each question, fewest passes first, and a mark for each repeat."""
    shown = sorted(questions, key=lambda id: sum(values(questions[id], "pass")))[:MOST_QUESTIONS]
    figure, (axes,) = canvas(1.1 + 0.25 * len(shown), alt="A line for each question, with the label of each repeat.")
    for label, colour in LABEL_COLOURS.items():
        marks = [(row.repeat, line) for line, id in enumerate(shown) for row in questions[id] if outcome(row) == label]
        if marks:
            axes.scatter(
                *zip(*marks, strict=True), s=70, color=colour, marker=MARKERS.get(label), label=label, zorder=3
            )
    axes.set_yticks(range(len(shown)), [shortened(f"{id} {questions[id][0].question}", 52) for id in shown])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    cut = f" (the {len(shown)} weakest of {len(questions)} questions)" if len(shown) < len(questions) else ""
    repeats = max(map(len, questions.values()))
    axes.set(xlabel=f"Repeat{cut}", xlim=(0.5, repeats + 0.5), ylim=(len(shown) - 0.4, -0.6))
    axes.grid(False, axis="x")
    figure.legend(loc="outside upper right", ncols=4)
    return figure
