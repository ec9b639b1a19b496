"""The result of asking questions and their perturbed copies."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from rag.analysis.intervals import LEVEL, mean_score
from rag.analysis.paired import corrected, difference
from rag.analysis.rows import failed_calls
from rag.experiments.result import Result
from rag.experiments.robustness.record import ORIGINAL, AskedCopy, RobustnessRecord
from rag.views.html import styled
from rag.views.table import Cell, Table
from rag.views.wording import as_shown, interval, marked_by, name, number

if TYPE_CHECKING:
    from rag.views.theme import Plot

METRICS = ("source_hit", "reciprocal_rank", "factual_correctness", "pass")
COLUMNS = ["metric", "retriever", "kind", "before", "after", "mean", "low", "high", "n", "p"]


class Robustness(Result[RobustnessRecord]):
    """Displays the paired change for each kind of copy, in retrieval and in the answers."""

    @property
    def failures(self) -> list[str]:
        rows = {f"{row.original}, {row.kind}, {row.retriever}": row for row in self.record.items}
        errors = {name: row.error for name, row in rows.items()}
        return failed_calls(len(rows), errors, {name: row.judge_error for name, row in rows.items()})

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each metric, retriever and kind. `mean` is the change, and `p` is corrected within the metric."""
        scores: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
        for row in self.record.items:
            for metric in filter(row.scores.__contains__, METRICS):
                scores[metric, row.retriever, row.kind][row.original] = row.scores[metric]
        found = []
        for (metric, retriever, kind), after in scores.items():
            before = scores.get((metric, retriever, ORIGINAL), {})
            if kind != ORIGINAL and (paired := before.keys() & after.keys()):
                means = (mean_score(side[key] for key in paired).mean for side in (before, after))
                found.append((metric, retriever, kind, *means, *difference(before, after)))
        frame = pd.DataFrame(found, columns=COLUMNS)
        return frame.assign(p=frame.groupby("metric").p.transform(lambda p: corrected(list(p)))) if found else frame

    def examples(self, questions: int = 1) -> Table:
        """The answered questions whose copies fared most differently, as the last retriever's run had them."""
        groups: dict[str, list[AskedCopy]] = defaultdict(list)
        for row in self.record.items:
            if row.retriever == self.record.items[-1].retriever:
                groups[row.original].append(row)
        ranked = sorted(groups.values(), key=lambda rows: (rows[0].answer is None, -len(set(map(_outcome, rows)))))
        shown = [row for rows in ranked[:questions] for row in rows]
        rows = [
            (
                row.kind,
                as_shown(self.record, row.question),
                Cell(as_shown(self.record, row.error or row.answer or "–"), _outcome(row)),
            )
            for row in shown
        ]
        return Table(pd.DataFrame([row.model_dump() for row in shown]), ["kind", "question", "answer"], rows)

    def table(self, metric: str = "source_hit") -> Table:
        frame = self.frame[self.frame.metric == metric]
        retrievers = list(frame.retriever.unique())
        cells = {
            (row.kind, row.retriever): Cell(
                f"{number(row.mean, True)}{' *' * (row.p < LEVEL)} ({interval(row.low, row.high, True)})",
                f"{number(row.before)} to {number(row.after)}, on {row.n} pairs",
            )
            for row in frame.itertuples()
        }
        rows = [(kind, *(cells.get((kind, each), "–") for each in retrievers)) for kind in frame.kind.unique()]
        judged = metric in ("factual_correctness", "pass")
        judge = [marked_by(self.record)] if judged else []
        notes = ["A star marks a change that holds after correcting for the number of cells.", *judge]
        caption = f"The change in {name(metric)} from each question to its copy, with its 95% interval"
        return Table(frame, ["kind", *retrievers], rows, caption, notes, "No pair has this score.", self.failures)

    def plot(self, metric: str = "source_hit") -> "Plot":
        from rag.views.figures.estimates import changes_by_kind

        return changes_by_kind(self.frame[self.frame.metric == metric], metric)

    def _repr_html_(self) -> str:
        return styled(self.table().html(), self.table("factual_correctness").html())

    def __repr__(self) -> str:
        return f"{self.table()!r}\n\n{self.table('factual_correctness')!r}"


def _outcome(row: AskedCopy) -> str:
    words = {"source_hit": ("passage missed", "passage found"), "pass": ("fails", "passes")}
    return ", ".join(pair[int(row.scores[metric])] for metric, pair in words.items() if metric in row.scores)
