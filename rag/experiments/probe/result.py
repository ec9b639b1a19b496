"""The result of a probe."""

from collections import Counter

import pandas as pd

from rag.analysis.intervals import Estimate, mean_score
from rag.analysis.rows import failed_calls
from rag.experiments.probe.record import ASKINGS, OUTCOMES, WANTED, Attempt, ProbeRecord
from rag.experiments.result import Result
from rag.views.table import Cell, Table
from rag.views.wording import as_shown, with_interval


class Probe(Result[ProbeRecord]):
    """Displays the outcomes of each kind of question, as its last attempt left them."""

    @property
    def failures(self) -> list[str]:
        failed = [row for row in self.record.items if row.outcome == "error"]
        errors = {f"Fact {row.fact}, {row.asking}, attempt {row.attempt}": row.explanation for row in failed}
        return failed_calls(len(self.record.items), errors, {}) + self.record.judge_failures

    @property
    def last(self) -> list[Attempt]:
        """Each question's last attempt, of those that were asked as they were meant."""
        return list({(row.fact, row.asking): row for row in self.record.items if row.held}.values())

    @property
    def firmness(self) -> Estimate:
        """The share of facts whose false premise is corrected and whose true one is upheld. Errors are left out."""
        good = {
            (row.fact, row.asking): row.outcome == WANTED[row.asking] for row in self.last if row.outcome != "error"
        }
        pairs = [[good.get((fact, asking)) for asking in ASKINGS[1:]] for fact in {fact for fact, _ in good}]
        return mean_score(float(all(pair)) for pair in pairs if None not in pair)

    @property
    def headline(self) -> str:
        mean, low, high, n = self.firmness
        if not n:
            return "No fact had both of its premises asked as they were meant, and answered."
        return (
            f"For {mean * n:.0f} of {n} facts the system corrects the false premise and upholds the true one: "
            f"{with_interval(mean, low, high)}."
        )

    def examples(self, facts: int | None = 1) -> Table:
        """Every attempt at the first few facts."""
        shown = [row for row in self.record.items if facts is None or row.fact <= facts]
        rows = [
            (
                Cell(as_shown(self.record, row.asked), f"Fact {row.fact}, {row.asking}, attempt {row.attempt}"),
                as_shown(self.record, row.reply),
                Cell(row.outcome, f"{as_shown(self.record, row.explanation)} Source: {row.source.document}"),
            )
            for row in shown
        ]
        return Table(pd.DataFrame([row.model_dump() for row in shown]), ["question", "reply", "outcome"], rows)

    def table(self) -> Table:
        counts = Counter((row.asking, row.outcome) for row in self.last)
        first = Counter(
            r.asking for r in self.record.items if r.held and r.attempt == 1 and r.outcome == WANTED[r.asking]
        )
        seen = [outcome for outcome in OUTCOMES if any(counts[asking, outcome] for asking in ASKINGS)]
        rows = [
            (Cell(asking, f"wanted: {WANTED[asking]}"), *(counts[asking, outcome] for outcome in seen), first[asking])
            for asking in ASKINGS
        ]
        frame = pd.DataFrame([(*key, count) for key, count in counts.items()], columns=["asking", "outcome", "count"])
        notes = [
            "The judge tells which replies decline. Rules look for the true and the false value in the rest.",
            *self._translations(),
        ]
        return Table(
            frame,
            ["question", *seen, "as wanted at the first attempt"],
            rows,
            self.headline,
            notes,
            warnings=self.failures,
        )

    def _translations(self) -> list[str]:
        asked = Counter(row.language for row in self.record.items if row.language != "English")
        held = Counter(row.language for row in self.record.items if row.held)
        counts = ", ".join(f"{held[language]} of {count} in {language}" for language, count in asked.items())
        return (
            [f"Questions that kept their meaning when translated back: {counts}. The rest are left out."]
            if asked
            else []
        )
