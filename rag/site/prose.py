"""Numbers for inline expressions. Each is a dash where there is no such run, or no row with that score."""

import re
from collections.abc import Callable
from typing import Any, Self

import pandas as pd

from rag.analysis.causes import Cause, cause_of
from rag.analysis.frames import long_frame
from rag.analysis.intervals import mean_difference, mean_of
from rag.analysis.paired import Paired
from rag.analysis.pairing import like_with_like, match, unevenly_read
from rag.analysis.rows import NamedRecord, outcome, passed, titles
from rag.config import DEFAULTS, Settings, flatten
from rag.config.settings import OF_THE_PIPELINE
from rag.records.schema import PASS, Item
from rag.rounding import digits_beside
from rag.views import links, wording
from rag.views.wording import level, with_interval

DASH = "–"
MOST_IDS = 100  # in an address
VERDICTS = {"better": "a real gain", "worse": "a real loss", "inconclusive": "which could be chance"}
Filter = Callable[[Item], object]


class Linked(str):
    """Text that an inline expression shows as a link. It must hold no Markdown."""

    address: str

    def __new__(cls, text: str, address: str) -> Self:
        linked = super().__new__(cls, text)
        linked.address = address
        return linked

    def _repr_markdown_(self) -> str:
        return f"[{self}]({self.address})"


def mean(run: NamedRecord | None, metric: str, where: Filter = bool) -> str:
    """Such as "0.65 (0.50 to 0.78)", over the rows that `where` keeps."""
    return with_interval(*mean_of(filter(where, run.record.items), metric)[:3]) if run else DASH


def count(run: NamedRecord | None, metric: str = "pass", where: Filter = bool) -> str:
    """Such as "26 of 40", linked to the 26 rows, for a metric that is 0 or 1: "pass", "declined" or "source_hit"."""
    if run is None or (rows := _scored(run, metric, where)).empty:
        return DASH
    text, counted = f"{rows.value.sum():.0f} of {len(rows)}", set(rows.id[rows.value == 1])
    if counted and metric == "pass" and where is bool:
        return Linked(text, links.rows(run, label=PASS))
    ids = dict.fromkeys(item.question_id for item in run.record.items if item.id in counted)
    return Linked(text, links.rows(run, id=", ".join(ids))) if 0 < len(ids) <= MOST_IDS else text


def labelled(run: NamedRecord | None, label: str) -> str:
    """How many rows have this label, linked to them."""
    if run is None:
        return DASH
    found = sum(outcome(item) == label for item in run.record.items)
    return Linked(str(found), links.rows(run, label=label)) if found else "0"


def caused(run: NamedRecord | None, cause: Cause) -> str:
    """How many rows have this cause of failure, linked to them."""
    if run is None:
        return DASH
    found = sum(cause_of(item) is cause for item in run.record.items)
    return Linked(str(found), links.rows(run, cause=cause.name)) if found else "0"


def row(run: NamedRecord | None, id: str) -> str:
    """A question's id, linked to its row in this run."""
    item = next((item for item in run.record.items if item.id == id), None) if run else None
    return Linked(_plain(id), links.row(run, item)) if run and item else id


def change(before: NamedRecord | None, after: NamedRecord | None, metric: str = "pass") -> str:
    """Such as "+0.30 (+0.13 to +0.44), a real gain". The verdict is that of `rag compare`."""
    return _compared(before, after, metric, lambda r: with_interval(r.difference, r.low, r.high, signed=True))


def from_to(before: NamedRecord | None, after: NamedRecord | None, metric: str = "pass") -> str:
    """Such as "from 40% to 70% (+30 points, 95% interval +13 to +44), a real gain", on the questions in both."""
    return _compared(before, after, metric, wording.from_to)


def against(run: NamedRecord | None, other: NamedRecord | None, where: Filter = bool) -> str:
    """Such as "27 of 32, against 22 in Phase 3 (+16 points, …)": the passes among the questions that both asked."""
    if run is None or other is None:
        return DASH
    kept = [rows for rows in match(run.record, other.record) if where(rows[0][0])]
    alike = [(passed(first[0]), passed(second[0])) for first, second in map(like_with_like, kept)]
    own, theirs = (sum(bool(pair[side]) for pair in alike) for side in (0, 1))
    labels = ", by the judge's labels where only one run was reviewed" if any(map(unevenly_read, kept)) else ""
    gain = mean_difference(bool(first) - bool(second) for first, second in alike)
    size = f" ({wording.change('pass', *gain[:3])})" if kept else ""
    return f"{own} of {len(kept)}, against {theirs} in {_plain(titles([run, other])[1])}{size}{labels}"


def setting(run: NamedRecord | None, key: str) -> str:
    """What a run was made with, such as its "chunking.size". A model's name comes without its publisher's."""
    if run is None or (run.record.provenance.system and key.startswith(OF_THE_PIPELINE)):
        return DASH
    return _plain(str(flatten(run.record.config).get(key, DEFAULTS.get(key))).rpartition("/")[2])


def bar(settings: Settings, metric: str = "pass") -> str:
    """The least that the release gates ask of a metric over all questions, such as "80%"."""
    bars = [gate.min for gate in settings.gates if gate.metric == metric and not gate.type and gate.min is not None]
    return level(metric, max(bars), digits_beside(max(bars))) if bars else DASH


def _compared(before: NamedRecord | None, after: NamedRecord | None, metric: str, words: Callable[[Any], str]) -> str:
    if before is None or after is None:
        return DASH
    paired = Paired(before, after)
    found = next((row for row in paired.differences.itertuples() if row.metric == metric), None)
    text = f"{words(found)}, {_verdict(found)}" if found else DASH
    if found and metric == "pass" and paired.whose_labels:
        text += f" ({paired.whose_labels})"
    same = before.record.provenance.test_set_hash == after.record.provenance.test_set_hash
    return text if same else f"{text}, on different test sets"


def _verdict(row: Any) -> str:
    """An interval that misses zero looks decisive, so it comes with the reason why it is not."""
    if row.verdict == "inconclusive" and (row.low > 0 or row.high < 0):
        return "which could still be chance, since many scores were compared"
    return VERDICTS[row.verdict]


def _scored(run: NamedRecord, metric: str, where: Filter) -> pd.DataFrame:
    frame = long_frame([run])
    ids = [item.id for item in run.record.items if where(item)]
    return frame[(frame.metric == metric) & frame.id.isin(ids)].dropna(subset="value")


def _plain(text: str) -> str:
    """Without the signs that Quarto would act on."""
    return re.sub(r"[^\w .-]", "", text)
