"""Release gates, decided on the interval: go if all of it clears the bar, and no-go if none of it does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rag.analysis.gate_blockers import baseline_holds, lost_to_the_judge, run_holds, too_few_scores
from rag.analysis.intervals import NOTHING, Estimate, cluster_means, mean_difference, mean_score, questions_needed
from rag.analysis.pairing import Reading, match, paired_scores
from rag.analysis.rows import direction, known_metric, value_of
from rag.config.decisions import Gate
from rag.errors import InputError
from rag.records.schema import Item, Record

Verdict = Literal["go", "no-go", "inconclusive"]
Kind = Literal["min", "max", "max_drop", "no_fall"]


class Bar(NamedTuple):
    """One condition of a gate. "no_fall" stands in where a baseline is given and no gate says how far one may fall."""

    metric: str
    type: str | None
    kind: Kind
    value: float

    @property
    def relative(self) -> bool:
        return self.kind in ("max_drop", "no_fall")

    @property
    def side(self) -> int:
        """1 if the estimate must be above `line`, and -1 if below."""
        return direction(self.metric) if self.relative else 1 if self.kind == "min" else -1

    @property
    def line(self) -> float:
        return -self.side * self.value if self.relative else self.value

    def verdict(self, found: Estimate) -> Verdict:
        worst, best = sorted(self.side * (end - self.line) for end in (found.low, found.high))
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


def decide(gates: Sequence[Gate], run: Record, baseline: Record | None = None) -> list[Check]:
    bars = list(dict.fromkeys(bar for gate in gates for bar in _bars(gate, run)))
    if baseline and not any(bar.relative for bar in bars):
        bars += dict.fromkeys(bar._replace(kind="no_fall", value=0) for bar in bars[:] if bar.metric != "declined")
    return [_check(bar, run, baseline) for bar in bars]


def overall(checks: Iterable[Check]) -> Verdict:
    """A go needs every check, and at least one."""
    verdicts = {check.verdict for check in checks}
    return "no-go" if "no-go" in verdicts else "go" if verdicts == {"go"} else "inconclusive"


def rows_of(record: Record, type: str | None) -> list[Item]:
    return [item for item in record.items if type in (None, item.type or "untyped")]


def _bars(gate: Gate, run: Record) -> Iterator[Bar]:
    metric = known_metric(gate.metric, run)
    if gate.min is not None and direction(metric) < 0:
        raise InputError(f"Lower is better for {metric}, so its gate needs max (--max) and not min.")
    if gate.max_drop is not None and metric == "declined":
        raise InputError("Neither more nor fewer refusals is better in itself, so declined takes only min and max.")
    limits: dict[Kind, float | None] = {"min": gate.min, "max": gate.max, "max_drop": gate.max_drop}
    return (Bar(metric, gate.type, kind, value) for kind, value in limits.items() if value is not None)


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

    def values(read: Reading) -> list[float]:
        if against:
            a, b = paired_scores(matches, bar.metric, read)
            return [b[key] - a[key] for key in a]
        return list(cluster_means((item.cluster, read(item, bar.metric)) for item in rows).values())

    def estimate(read: Reading) -> Estimate:
        return (mean_difference if against else mean_score)(values(read))

    found = estimate(value_of)
    # An error is no failed answer, so a no-go has to hold on the rows that were finished.
    finished = estimate(lambda item, metric: None if item.error is not None else value_of(item, metric))
    if bar.verdict(found) == bar.verdict(finished) == "no-go":
        return Check(bar, found, "no-go")
    held = [*run_holds(run), *too_few_scores(rows, bar.metric)]
    if against:
        held += baseline_holds(run, against, rows, matches, bar.metric)
    if not held and (lost := {id(item) for item in rows if lost_to_the_judge(item, bar.metric)}):
        at_worst = estimate(lambda item, metric: float(bar.side < 0) if id(item) in lost else value_of(item, metric))
        if bar.verdict(found) == "go" != bar.verdict(at_worst):
            held.append(f"The judge left {len(lost)} of {len(rows)} rows unscored, and they could change the verdict.")
    if bar.verdict(found) == "go" and not held:
        return Check(bar, found, "go")
    return Check(bar, found, "inconclusive", held, None if held else questions_needed(values(value_of), bar.line))
