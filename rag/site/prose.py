"""Numbers for inline expressions. Each is a dash where there is no such run, or no row with that score."""

from collections.abc import Callable, Sequence

from rag.analysis.agreement import agreement
from rag.analysis.frames import long_frame
from rag.analysis.intervals import mean_score
from rag.analysis.paired import Paired
from rag.analysis.rows import NamedRecord, outcome
from rag.records.schema import Item
from rag.views.wording import with_interval

DASH = "–"
Filter = Callable[[Item], object]


def mean(run: NamedRecord | None, metric: str, where: Filter = bool) -> str:
    """Such as "0.65 (0.50 to 0.78)", over the rows that `where` keeps."""
    return with_interval(*mean_score(_values(run, metric, where))[:3])


def count(run: NamedRecord | None, metric: str = "pass", where: Filter = bool) -> str:
    """Such as "26 of 40", for a metric that is 0 or 1: "pass", "declined" or "source_hit"."""
    values = _values(run, metric, where)
    return f"{sum(values):.0f} of {len(values)}" if values else DASH


def labelled(run: NamedRecord | None, label: str) -> str:
    """How many rows have this label."""
    return str(sum(outcome(item) == label for item in run.record.items)) if run else DASH


def change(before: NamedRecord | None, after: NamedRecord | None, metric: str = "pass") -> str:
    """The paired change with its interval. Runs on different test sets say so."""
    if before is None or after is None:
        return DASH
    rows = (row for row in Paired(before, after).differences.itertuples() if row.metric == metric)
    text = next((with_interval(row.difference, row.low, row.high, signed=True) for row in rows), DASH)
    same = before.record.provenance.test_set_hash == after.record.provenance.test_set_hash
    return text if same else f"{text}, on different test sets"


def rule_agreement(runs: Sequence[NamedRecord]) -> str:
    """Such as "130 of 160": the rows that a reviewer labelled, and on how many the rule had proposed the same."""
    share = agreement(runs).label
    return f"{share.mean * share.n:.0f} of {share.n}" if share.n else "0 of 0"


def _values(run: NamedRecord | None, metric: str, where: Filter) -> list[float]:
    if run is None:
        return []
    frame = long_frame([run])
    ids = [item.id for item in run.record.items if where(item)]
    return list(frame.value[(frame.metric == metric) & frame.id.isin(ids)].dropna())
