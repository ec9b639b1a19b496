"""Two runs, question by question."""

from dataclasses import dataclass

import pandas as pd

from rag.analysis.frames import long_frame
from rag.analysis.intervals import mean_difference
from rag.analysis.rows import NamedRecord, passed
from rag.records.schema import Item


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
