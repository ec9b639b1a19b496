"""How numbers, metrics and a run's provenance are put into words."""

import math
from collections.abc import Sequence

from rag.analysis.rows import NamedRecord, label_sources
from rag.corpus import readable
from rag.records.schema import RecordBase
from rag.views import criteria
from rag.views.html import CONTROL

NAMES = {"pass": "pass rate", "answer_relevancy_answerable": "answer relevancy (answerable)", "f1": "F1"}


def name(key: object) -> str:
    """A metric's or a question type's key, as it is shown."""
    return NAMES.get(str(key), str(key).replace("_", " "))


def number(value: float | None, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:{'+' if signed else ''}z.2f}".replace("-", "−")


def interval(low: float, high: float, signed: bool = False) -> str:
    return "–" if math.isnan(low) else f"{number(low, signed)} to {number(high, signed)}"


def with_interval(mean: float, low: float, high: float, signed: bool = False) -> str:
    """Such as "0.65 (0.50 to 0.78)", or a dash if there is no mean."""
    return "–" if math.isnan(mean) else f"{number(mean, signed)} ({interval(low, high, signed)})"


def as_shown(record: RecordBase, text: str) -> str:
    """A record's text, with any elided stretch as its first and last words."""
    may_hold_markers = record.elided or not record.provenance.redistribute  # restoring leaves those it can't find
    return readable(text) if may_hold_markers else text


def one_line(text: object) -> str:
    """Without line breaks, or the control characters with which an answer could redraw a terminal."""
    return CONTROL.sub("", " ".join(str(text).split()))


def about(questions: int) -> str:
    """A number of questions needed, with no more figures than it deserves."""
    return "over 10,000" if questions > 10_000 else f"about {math.ceil(questions / 10) * 10:,}"


def who_judged(runs: Sequence[NamedRecord]) -> str:
    """Which judge gave the scores, and how many of the answers a person has read."""
    judges = dict.fromkeys(run.record.provenance.judge or "none recorded" for run in runs)
    human, model = (sum(label_sources(run.record)[by] for run in runs) for by in ("human", "model"))
    total = sum(len(run.record.items) for run in runs)
    by_model = f"; a model has labelled {model}" if model else ""
    told = f"Judge: {'; '.join(judges) or 'none'}. A person has read {human} of {total} answers{by_model}."
    items = [item for run in runs for item in run.record.items]
    if second := sum(any(rating.by for rating in item.ratings.values()) for item in items):
        told += f" The second opinion decided {second}."
    told = " ".join([told, *criteria.notes([run.record for run in runs])])
    lost = sum(item.judge_error is not None for item in items)
    return f"The judge failed on {lost} of {total} rows. {told}" if lost else told
