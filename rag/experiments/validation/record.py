"""The record of a judge measured against labels."""

from typing import Literal

from rag.records.schema import RecordBase, StrictModel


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


class Validation(RecordBase):
    kind: Literal["validation"] = "validation"
    split: str
    limit: int | None = None
    figures: list[Figure]
    outcomes: list[Outcome]

    def table(self) -> dict[str, dict[str, float]]:
        table: dict[str, dict[str, float]] = {}
        for figure in self.figures:
            if figure.source == "judge":
                table.setdefault(figure.set, {})[figure.metric] = round(figure.value, 4)
        return table

    @property
    def headline(self) -> str:
        accuracies = [row["balanced_accuracy"] for row in self.table().values() if "balanced_accuracy" in row]
        pearson = self.table().get("preference", {}).get("pearson")
        parts = []
        if accuracies:
            spread = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(accuracies), max(accuracies))))
            parts.append(f"its balanced accuracy on whether an answer is supported is {spread} (chance is 0.50)")
        if pearson is not None:
            parts.append(f"its correlation with their choice of the better answer is {pearson:.2f}")
        if not parts:
            return "Its agreement with people has not been measured."
        return f"Against people's labels, {', and '.join(parts)}."
