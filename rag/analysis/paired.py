"""Two runs, question by question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from rag.analysis.frames import long_frame
from rag.analysis.intervals import mean_difference, p_value
from rag.analysis.rows import NamedRecord, passed
from rag.records.schema import Item


class Difference(NamedTuple):
    """A mean paired difference over `n` clusters, its 95% interval and its uncorrected p. With no pair: NaN, p = 1."""

    mean: float
    low: float
    high: float
    n: int
    p: float


def difference(a: Mapping[str, float | None], b: Mapping[str, float | None]) -> Difference:
    """`b` minus `a`, each `{cluster: score from 0 to 1}`, over the clusters that have a score in both."""
    gains = [y - x for key, x in a.items() if x is not None and (y := b.get(key)) is not None]
    return Difference(*mean_difference(gains), p_value(gains))


def corrected(p_values: Sequence[float], weights: Sequence[float] | None = None) -> list[float]:
    """Holm's correction, in the order given. `weights` share out the 5% unequally."""
    weights = weights or [1] * len(p_values)
    left, highest, found = sum(weights), 0.0, list(p_values)
    for place in sorted(range(len(found)), key=lambda place: p_values[place] / weights[place]):
        found[place] = highest = min(1.0, max(highest, p_values[place] * left / weights[place]))
        left -= weights[place]
    return found


@dataclass(frozen=True)
class Paired:
    """Run `b` against run `a`, on the questions whose text and reference are the same in both."""

    a: NamedRecord
    b: NamedRecord

    @property
    def pairs(self) -> list[tuple[Item, Item]]:
        earlier = {_identity(item): item for item in self.a.record.items}
        return [(earlier[_identity(item)], item) for item in self.b.record.items if _identity(item) in earlier]

    @property
    def flipped(self) -> list[tuple[Item, Item]]:
        """The pairs that pass in one run and fail in the other."""
        return [(a, b) for a, b in self.pairs if {passed(a), passed(b)} == {True, False}]

    @property
    def differences(self) -> pd.DataFrame:
        """Columns metric, a, b, difference (b - a), low, high, n: all over the pairs with a value in both runs."""
        ids = [item.id for item, _ in self.pairs]
        both = long_frame([self.a]).merge(long_frame([self.b]), on=["id", "metric"], suffixes=("_a", "_b"))
        rows = []
        for metric, group in both[both.id.isin(ids)].groupby("metric", sort=False):
            a, b = (group.dropna(subset=["value_a", "value_b"])[column] for column in ("value_a", "value_b"))
            rows.append((metric, a.mean(), b.mean(), *mean_difference(b - a)))
        return pd.DataFrame(rows, columns=["metric", "a", "b", "difference", "low", "high", "n"])

    @property
    def warnings(self) -> list[str]:
        """Each reason why a difference may not be the systems' own."""
        a, b = self.a.record.provenance, self.b.record.provenance
        found = []
        if a.test_set_hash != b.test_set_hash:
            versions = " and ".join(f"{side.test_set} {side.test_set_hash[:8]}".strip() or "unknown" for side in (a, b))
            found.append(f"The runs used different test sets: {versions}.")
        if a.judge != b.judge:
            found.append(f"The runs had different judges: {a.judge or 'none'} and {b.judge or 'none'}.")
        ids = {item.id for run in (self.a, self.b) for item in run.record.items}
        if len(self.pairs) < len(ids):
            found.append(
                f"Only {len(self.pairs)} of {len(ids)} questions are paired. "
                "The rest are missing from one run, or differ in their text or reference."
            )
        if mixed := sum(_by_rule(first) != _by_rule(second) for first, second in self.pairs):
            found.append(f"In {mixed} of the pairs a reader gave one label and the rule gave the other.")
        return found


def _identity(item: Item) -> tuple[str, str, str | None]:
    return item.id, item.question, item.expected_answer


def _by_rule(item: Item) -> bool:
    return item.annotation is None or item.annotation.by == "rule"
