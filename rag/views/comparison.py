"""The result of comparing two runs."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from rag.analysis.frames import HEADLINE
from rag.analysis.paired import Paired
from rag.analysis.rows import NamedRecord, direction, listed, outcome, passed, titles
from rag.records.schema import Item
from rag.views.html import render, styled
from rag.views.links import QuestionIds
from rag.views.printing import View
from rag.views.table import Cell, Table
from rag.views.wording import about, as_shown, footnote, from_to, interval, name, number, one_line

if TYPE_CHECKING:
    from rag.views.theme import Plot

KEYS = ("metric", "difference", "low", "high", "p", "n", "verdict")
READING = (
    "The means are over the pairs: the questions that have the score in both runs. A question's repeats count once. "
    "The verdict is better or worse only if p is under 0.05, after allowing for the number of metrics compared."
)


class Comparison(Paired, View):
    """Displays its verdict, its `warnings`, the questions that `flipped`, the `differences` and the settings."""

    @property
    def headline(self) -> str:
        """The change in the pass rate, as a sentence."""
        first, second = titles([self.a, self.b])
        row = next((row for row in self.differences.itertuples() if row.metric == "pass" and row.n), None)
        if row is None:
            return f"{second} against {first}"
        return f"{second} against {first}: the pass rate went {from_to(row)}. Verdict: {row.verdict}.{self._labels}"

    @property
    def conclusion(self) -> str:
        """The verdict in plain words: on the pass rate, and on any other score that clearly moved."""
        first, second = titles([self.a, self.b])
        rows = {row.metric: row for row in self.differences.itertuples() if row.n}
        others = ""
        for verdict in ("worse", "better"):
            if clear := [name(metric) for metric, row in rows.items() if row.verdict == verdict and metric != "pass"]:
                others += f" Scores that are clearly {verdict}: {listed(clear, 4)}."
        if (row := rows.get("pass")) is None:
            return f"{second} against {first}.{others or ' No score differs by more than chance could explain.'}"
        verdict, rate = f"{second} is {row.verdict} than {first}", "the pass rate"
        if row.verdict == "inconclusive":
            verdict = f"The pass rate does not show that {second} is better or worse than {first}"
            rate = "it"
            if row.low > 0 or row.high < 0:
                others = f" That could still be chance, since many scores were compared.{others}"
        if any(item.conversation for item in self.b.record.items):
            others = f" The turns of a conversation are not independent, which the test allows for.{others}"
        asked = "1 question" if row.n == 1 else f"{row.n} questions"
        return f"{verdict}: on {asked}, {rate} went {from_to(row)}.{others}{self._labels}"

    @property
    def _labels(self) -> str:
        return f" The rates go {self.whose_labels}." if self.whose_labels else ""

    @property
    def prediction(self) -> str:
        """What the second run's record says was expected of it."""
        predicted = self.b.record.prediction
        return f"Predicted of {titles([self.a, self.b])[1]}: {predicted}" if predicted else ""

    def verdicts(self) -> list[dict[str, Any]]:
        """What `rag compare --json` prints. A metric with no pair has None for its figures."""
        rows = self.differences[list(KEYS)].to_dict("records")
        return [{key: None if value != value else value for key, value in row.items()} for row in rows]

    def plot(self, metrics: Sequence[str] | None = None) -> "Plot":
        from rag.views import figures

        return figures.paired_changes(self, metrics or self.metrics or HEADLINE)

    def table(self, metrics: Sequence[str] | None = None) -> Table:
        """Both means, the difference, its interval, p and the verdict, under any warnings."""
        frame = self.differences
        frame = frame if metrics is None else frame[frame.metric.isin(metrics)]
        rows = [
            (
                Cell(name(r.metric), "(lower is better)" if direction(r.metric) < 0 else ""),
                number(r.a),
                number(r.b),
                Cell(number(r.difference, True), f"({interval(r.low, r.high, True)})" if r.n else ""),
                r.n,
                "<0.001" if r.p < 0.001 else f"{math.floor(r.p * 1000) / 1000:.3f}",
                Cell(r.verdict, _unsettled(r)),
            )
            for r in frame.itertuples()
        ]
        header = ["metric", *titles([self.a, self.b]), "difference (95% interval)", "pairs", "p", "verdict"]
        notes = [READING, footnote([self.a, self.b])]
        return Table(frame, header, rows, self.headline, notes, "No question can be paired.", self.warnings)

    def settings(self) -> Table:
        """The settings, prompts and data that differ."""
        header = ["setting", *titles([self.a, self.b])]
        rows = [(change.setting, _setting(change.a), _setting(change.b)) for change in self.changes]
        caption = "What differs between the runs" if rows else ""
        notes, if_empty = [], "No recorded setting or prompt differs."
        if not (self.a.record.indexable and self.b.record.indexable):
            if_empty = (
                "What is inside a system of your own, or a changed query engine, is not recorded, and may differ."
            )
            notes = [if_empty] if rows else []
        return Table(pd.DataFrame(self.changes), header, rows, caption, notes, if_empty)

    def flips(self, n: int | None = None) -> Table:
        """The questions that pass in one run only, with both answers: losses first, and at most `n`."""
        header = ["question", *titles([self.a, self.b])]
        pairs = sorted(self.flipped, key=lambda pair: not passed(pair[0]))
        rows = [(self._asked(b), _answer(self.a, a), _answer(self.b, b)) for a, b in pairs[:n]]
        frame = pd.DataFrame(
            [(b.id, b.question, outcome(a), outcome(b), a.answer, b.answer) for a, b in pairs],
            columns=["id", "question", "label_a", "label_b", "answer_a", "answer_b"],
        )
        lost = sum(bool(passed(a)) for a, _ in pairs)
        caption = f"Questions that flipped: {len(pairs) - lost} to passing, {lost} to failing" if pairs else ""
        notes = [f"The first {len(rows)} are shown."] if len(rows) < len(pairs) else []
        return Table(frame, header, rows, caption, notes, "No question flipped.")

    def html(self) -> Markup:
        """Without the stylesheet."""
        moved, still = self._moved_and_still()
        return render("comparison.html", comparison=self, moved=moved, still=still)

    def _repr_html_(self) -> str:
        return styled(self.html())

    def __repr__(self) -> str:
        moved, still = self._moved_and_still()
        opening = [
            self.conclusion,
            *filter(None, [self.prediction]),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]
        unmoved = f"Did not move: {', '.join(map(name, still.frame.metric))}." if still.rows else ""
        parts = ["\n".join(map(one_line, opening)), self.flips().listed(), repr(moved) if moved.rows else ""]
        return "\n\n".join(filter(None, [*parts, unmoved, self.settings().listed()]))

    def _asked(self, item: Item) -> Cell:
        id = QuestionIds([item.question_id], run=self.b.name, beside=self.a.name)
        return Cell(as_shown(self.b.record, item.question), id)

    def _moved_and_still(self) -> tuple[Table, Table]:
        """A metric that was asked for is never folded away."""
        frame = self.differences
        moved = (frame.difference.abs() >= 0.005) | (frame.verdict != "inconclusive") | (frame.metric == "pass")
        moved |= bool(self.metrics)
        shown, still = (self.table(list(frame.metric[chosen])) for chosen in (moved, ~moved))
        return replace(shown, caption="", warnings=()), replace(still, caption="", warnings=(), notes=())


def _unsettled(row: Any) -> str:
    if row.verdict != "inconclusive":
        return ""
    if not row.needed:
        return "(no difference to settle)" if row.n else "(no pair)"
    alone = "this could be chance, since many metrics were compared; " if row.low > 0 or row.high < 0 else ""
    return f"({alone}needs {about(row.needed)} questions)"


def _setting(value: object) -> str:
    return "not recorded" if value is None else json.dumps(value, ensure_ascii=False)


def _answer(run: NamedRecord, item: Item) -> Cell:
    return Cell(as_shown(run.record, item.error or item.answer or "–"), f"[{outcome(item)}]")
