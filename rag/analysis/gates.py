"""Release gates. A bar on a score is a go if the whole interval clears it, and a no-go if none of it does.

The plain gates need no interval: a bar on the mean alone, on time or money, and questions that must not fail.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rag.analysis.gate_blockers import baseline_blockers, lost_to_the_judge, run_blockers, too_few_scores
from rag.analysis.intervals import NOTHING, Estimate, cluster_means, mean_difference, mean_score, questions_needed
from rag.analysis.pairing import Match, Reading, match, paired_scores
from rag.analysis.rows import direction, known_metric, listed, passed, value_of
from rag.config.decisions import SPENDING, Gate
from rag.errors import InputError
from rag.records.labels import what_was_read
from rag.records.schema import Item, Record

Verdict = Literal["go", "no-go", "inconclusive"]
Kind = Literal["min", "max", "max_drop", "no_fall", "no_new_failures", "must_pass"]


class Bar(NamedTuple):
    """One condition of a gate. "no_fall" stands in where a baseline is given and no gate says how far one may fall."""

    metric: str
    type: str | None
    kind: Kind
    value: float
    on: Literal["interval", "mean"] = "interval"
    ids: tuple[str, ...] = ()

    @property
    def relative(self) -> bool:
        return self.kind in ("max_drop", "no_fall", "no_new_failures")

    @property
    def side(self) -> int:
        """1 if the estimate must be above `line`, and -1 if below."""
        return direction(self.metric) if self.relative else 1 if self.kind == "min" else -1

    @property
    def line(self) -> float:
        return -self.side * self.value if self.relative else self.value

    def verdict(self, found: Estimate) -> Verdict:
        ends = (found.mean, found.mean) if self.on == "mean" else (found.low, found.high)
        worst, best = sorted(round(self.side * (end - self.line), 9) for end in ends)
        if found.n and best < 0:
            return "no-go"
        return "go" if found.n and (worst >= 0 or self.kind == "no_fall") else "inconclusive"


@dataclass(frozen=True)
class Check:
    """`held` says why the interval's own verdict does not stand. `needed` is the questions that would settle it."""

    bar: Bar
    estimate: Estimate
    verdict: Verdict
    held: Sequence[str] = ()
    needed: int | None = None
    failing: Sequence[str] = ()  # the questions that a plain gate fails on
    unchanged: bool = False  # every row is the same as in the baseline


def decide(gates: Sequence[Gate], run: Record, baseline: Record | None = None) -> list[Check]:
    bars = list(dict.fromkeys(bar for gate in gates for bar in _bars(gate, run)))
    if baseline and not any(bar.kind == "max_drop" for bar in bars):
        scores = [bar for bar in bars if bar.kind in ("min", "max") and bar.metric not in ("declined", *SPENDING)]
        bars += dict.fromkeys(Bar(bar.metric, bar.type, "no_fall", 0) for bar in scores)
    return [_check(bar, run, baseline) for bar in bars]


def overall(checks: Iterable[Check]) -> Verdict:
    """A go needs every check, and at least one."""
    verdicts = {check.verdict for check in checks}
    return "no-go" if "no-go" in verdicts else "go" if verdicts == {"go"} else "inconclusive"


def rows_of(record: Record, type: str | None) -> list[Item]:
    return [item for item in record.items if type in (None, item.type or "untyped")]


def _bars(gate: Gate, run: Record) -> Iterator[Bar]:
    if gate.no_new_failures:
        yield Bar("pass", gate.type, "no_new_failures", 0, "mean")
    if gate.must_pass:
        yield Bar("pass", gate.type, "must_pass", 0, "mean", tuple(dict.fromkeys(gate.must_pass)))
    if not gate.metric:
        return
    metric = gate.metric if gate.metric in SPENDING else known_metric(gate.metric, run)
    if gate.min is not None and direction(metric) < 0:
        raise InputError(f"Lower is better for {metric}, so its gate needs max (--max) and not min.")
    if gate.max_drop is not None and metric == "declined":
        raise InputError("Neither more nor fewer refusals is better in itself, so declined takes only min and max.")
    limits: dict[Kind, float | None] = {"min": gate.min, "max": gate.max, "max_drop": gate.max_drop}
    on = "mean" if metric in SPENDING else gate.on
    yield from (Bar(metric, gate.type, kind, value, on) for kind, value in limits.items() if value is not None)


def _check(bar: Bar, run: Record, baseline: Record | None) -> Check:
    rows = rows_of(run, bar.type)
    if not rows:
        types = ", ".join(sorted({item.type or "untyped" for item in run.items}))
        absent = f"No question is of this type. The run has: {types}." if types else "The run has no rows."
        return Check(bar, NOTHING, "inconclusive", [absent])
    if bar.relative and baseline is None:
        return Check(bar, NOTHING, "inconclusive", ["No baseline was given."])
    against = baseline if bar.relative else None
    matches = match(against, run.model_copy(update={"items": rows})) if against else []
    held = [*run_blockers(run), *(baseline_blockers(run, against, rows, matches, bar.metric) if against else ())]
    if bar.metric in SPENDING:
        return _check_spending(bar, rows, held)
    if bar.kind == "must_pass":
        return _check_questions(
            bar, {id: [row for row in rows if id in (row.id, row.question_id)] for id in bar.ids}, held
        )
    if bar.kind == "no_new_failures":
        once_passed = {now[0].question_id: now for before, now in matches if _mostly_pass(before)}
        return _check_questions(bar, once_passed, [*held, *too_few_scores(rows, "pass")])
    check = _check_score(bar, rows, matches, [*held, *too_few_scores(rows, bar.metric)])
    if against and bar.kind == "max_drop" and not check.held and _same(rows, rows_of(against, bar.type), bar.metric):
        return Check(bar, check.estimate, "go", unchanged=True)
    return check


def _check_spending(bar: Bar, rows: list[Item], held: list[str]) -> Check:
    answered = [row for row in rows if row.error is None]
    spent = [(row.usage and row.usage.cost) if bar.metric == "cost" else row.seconds for row in answered]
    known = [value for value in spent if isinstance(value, int | float)]
    if len(known) < len(spent):
        missing = "no cost. Set the prices under [cost]" if bar.metric == "cost" else "no time"
        held = [*held, f"{len(spent) - len(known)} of {len(spent)} rows have {missing}."]
    if not known:
        return Check(bar, NOTHING, "inconclusive", held)
    figures = {"seconds": np.mean(known), "seconds_p95": np.percentile(known, 95), "cost": np.sum(known)}
    value = float(figures[bar.metric])
    found = Estimate(value, value, value, len(known))
    if bar.verdict(found) == "no-go":
        return Check(bar, found, "no-go")
    return Check(bar, found, "inconclusive" if held else "go", held)


def _check_questions(bar: Bar, questions: dict[str, list[Item]], held: list[str]) -> Check:
    """Each question's rows must pass: all of its repeats if it is named, and otherwise most of them."""
    failing, unknown = [], []
    for id, rows in questions.items():
        labelled = [row for row in rows if row.error is None and passed(row) is not None]
        passes = all(map(passed, labelled)) if bar.kind == "must_pass" else _mostly_pass(labelled)
        if labelled and not passes:
            failing.append(id)
        elif not rows or len(labelled) < len(rows):
            unknown.append(id)
    found = Estimate(len(failing), len(failing), len(failing), len(questions) - len(unknown))
    if failing:
        return Check(bar, found, "no-go", failing=failing)
    held = [*held, f"The run has no label for {listed(unknown)}."] if unknown else held
    return Check(bar, found, "inconclusive" if held else "go", held)


def _mostly_pass(rows: list[Item]) -> bool:
    return sum(bool(passed(row)) for row in rows) > len(rows) / 2


def _check_score(bar: Bar, rows: list[Item], matches: list[Match], held: list[str]) -> Check:
    def values(read: Reading) -> list[float]:
        if bar.relative:
            a, b = paired_scores(matches, bar.metric, read)
            return [b[key] - a[key] for key in a]
        return list(cluster_means((item.cluster, read(item, bar.metric)) for item in rows).values())

    def estimate(read: Reading) -> Estimate:
        return (mean_difference if bar.relative else mean_score)(values(read))

    found = estimate(value_of)
    # An error is no failed answer, so a no-go has to hold on the rows that were finished.
    finished = estimate(lambda item, metric: None if item.error is not None else value_of(item, metric))
    if bar.verdict(found) == bar.verdict(finished) == "no-go":
        return Check(bar, found, "no-go")
    if not held and (lost := {id(item) for item in rows if lost_to_the_judge(item, bar.metric)}):
        at_worst = estimate(lambda item, metric: float(bar.side < 0) if id(item) in lost else value_of(item, metric))
        if bar.verdict(found) == "go" != bar.verdict(at_worst):
            held.append(f"The judge left {len(lost)} of {len(rows)} rows unscored, and they could change the verdict.")
    if bar.verdict(found) == "go" and not held:
        return Check(bar, found, "go")
    return Check(bar, found, "inconclusive", held, None if held else questions_needed(values(value_of), bar.line))


def _same(rows: list[Item], before: list[Item], metric: str) -> bool:
    """The same chunks, answers and scores as the baseline's are no sample of a change: there is none."""
    now, then = (Counter((what_was_read(row), value_of(row, metric)) for row in side) for side in (rows, before))
    return now == then and not any(lost_to_the_judge(row, metric) for row in rows)
