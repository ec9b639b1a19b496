"""The result of comparing two runs."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from rag.analysis.frames import HEADLINE
from rag.analysis.paired import Paired
from rag.analysis.rows import outcome, titles
from rag.views import figures
from rag.views.html import styled
from rag.views.table import Table
from rag.views.theme import Plot
from rag.views.wording import interval, name, number, who_judged


class Comparison(Paired):
    """Displays its `warnings`, its `differences` and the questions that `flipped`."""

    def plot(self, metrics: Sequence[str] = HEADLINE) -> Plot:
        return figures.paired_changes(self, metrics)

    def table(self, metrics: Sequence[str] | None = None) -> Table:
        """Both means, the difference, its interval and the number of pairs, under any warnings."""
        frame = self.differences
        frame = frame if metrics is None else frame[frame.metric.isin(metrics)]
        first, second = titles([self.a, self.b])
        rows = [
            (name(r.metric), number(r.a), number(r.b), number(r.difference, True), interval(r.low, r.high, True), r.n)
            for r in frame.itertuples()
        ]
        header = ["metric", first, second, "difference", "95% interval", "pairs"]
        notes = ["Each line covers the questions that have that score in both runs.", who_judged([self.a, self.b])]
        return Table(
            frame, header, rows, f"{second} against {first}", notes, "No question can be paired.", self.warnings
        )

    def flips(self) -> Table:
        """The questions that pass in one run only."""
        header = ["id", "question", *titles([self.a, self.b])]
        rows = [(a.id, a.question, outcome(a), outcome(b)) for a, b in self.flipped]
        caption = "Questions that pass in one run only" if rows else ""
        return Table(pd.DataFrame(rows, columns=header), header, rows, caption, if_empty="No question flipped.")

    def html(self) -> Markup:
        """Both tables without their stylesheet."""
        return self.table().html() + self.flips().html()

    def _repr_html_(self) -> str:
        return styled(self.html())

    def __repr__(self) -> str:
        return f"{self.table()!r}\n\n{self.flips()!r}"
