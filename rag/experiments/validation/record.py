"""The record of a judge measured against labels."""

from typing import Literal

from rag.records.schema import RecordBase, StrictModel

OVERALL = "pass_or_fail"  # the mean over the sets of correctness labels
NO_REFERENCE = "_no_reference"  # ends the name of a set of whole answers that is judged without its references


class Figure(StrictModel):
    """One measure of agreement, with a 95% interval."""

    set: str
    metric: str
    source: Literal["judge", "word overlap", "published"] = "judge"
    value: float
    low: float
    high: float
    n: int


class Outcome(StrictModel):
    """One labelled row: its label and the judge's view, and none of its text."""

    set: str
    id: str
    label: float
    score: float | None
    belief: float | None = None
    unsure: bool = False
    second_opinion: bool = False


class Validation(RecordBase):
    kind: Literal["validation"] = "validation"
    split: str
    limit: int | None = None
    judge_errors: int = 0
    figures: list[Figure]
    outcomes: list[Outcome]

    def table(self) -> dict[str, dict[str, float]]:
        table: dict[str, dict[str, float]] = {}
        for figure in self.figures:
            if figure.source == "judge":
                table.setdefault(figure.set, {})[figure.metric] = round(figure.value, 4)
        return table

    def figure(self, set: str, metric: str, source: str = "judge") -> Figure | None:
        return next((f for f in self.figures if (f.set, f.metric, f.source) == (set, metric, source)), None)

    @property
    def headline(self) -> str:
        """The one figure that a reader needs, or failing that what was measured."""
        name = next((figure.set for figure in self.figures if figure.set.startswith("passes_")), OVERALL)
        if agreed := self.figure(name, "balanced_accuracy"):
            answers = "answers" if name == OVERALL else "whole answers"
            said = (
                f"On {agreed.n:,} {answers} that people had labelled, its PASS and FAIL agree with theirs "
                f"{agreed.value:.0%} of the time (95% interval {agreed.low:.0%} to {agreed.high:.0%}), "
                "with right and wrong answers weighted equally."
            )
            if failed := self.figure(name, "good_answers_failed"):
                said += f" It fails {failed.value:.0%} of the good ones."
            if overlap := self.figure(name, "balanced_accuracy", "word overlap"):
                said += f" A rule that only counts shared words gets {_percent(overlap)}."
            return said
        grounded = [row for name, row in self.table().items() if name.startswith("grounded")]
        accuracies = [row["balanced_accuracy"] for row in grounded if "balanced_accuracy" in row]
        parts = []
        if accuracies:
            spread = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(accuracies), max(accuracies))))
            parts.append(f"its balanced accuracy on whether an answer is supported is {spread} (chance is 0.50)")
        if pearson := self.figure("preference", "pearson"):
            parts.append(f"its correlation with their choice of the better answer is {pearson.value:.2f}")
        if not parts:
            return "Its agreement with people has not been measured."
        return f"Against people's labels, {', and '.join(parts)}."


def _percent(figure: Figure) -> str:
    return f"{figure.value:.0%} ({figure.low:.0%} to {figure.high:.0%})"
