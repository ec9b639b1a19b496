"""What is read off a record's rows. Nothing here needs pandas, so that commands start quickly."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from rag.errors import InputError, nearest
from rag.metrics.registry import LOWER_IS_BETTER, MARK_METRICS, METRICS
from rag.records.catalogue import stands_for, subject_of
from rag.records.schema import PASS, Chunk, Citation, Item, Record

ERROR, UNLABELLED = "error", "unlabelled"
ANSWERABLE_RELEVANCY = "answer_relevancy_answerable"
DERIVED = ("pass", "declined", ANSWERABLE_RELEVANCY)
ValueOf = Callable[[Item, str], float | None]  # a row and a metric, to the row's value


class NamedRecord(Protocol):
    """What analysis needs of a `rag.Run`."""

    @property
    def name(self) -> str: ...

    @property
    def record(self) -> Record: ...


AnyRun = TypeVar("AnyRun", bound=NamedRecord)


def title_of(record: Record) -> str:
    """Such as "Phase 2", "Ceiling" or a variant's own title. Empty for any other run, which goes by its name."""
    subject = subject_of(record)
    if subject.ceiling:
        return "Ceiling"
    if record.variant and not subject.repeated:
        return record.variant.title
    return "" if stands_for(record) is None else f"Phase {record.phase}"


def titles(runs: Sequence[NamedRecord]) -> list[str]:
    """A short, distinct title for each run: its phase's or variant's, or its name where that does not tell it apart."""
    own = [title_of(run.record) for run in runs]
    names = [title if title and own.count(title) == 1 else run.name for title, run in zip(own, runs, strict=True)]
    return [f"{name} ({number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]


def listed(ids: Sequence[str], most: int = 10) -> str:
    """Such as "q1, q2 and 3 more"."""
    return ", ".join(ids[:most]) + (f" and {len(ids) - most} more" if len(ids) > most else "")


def outcome(item: Item) -> str:
    """The row's label, or "error" or "unlabelled"."""
    if item.error is not None:
        return ERROR
    return item.annotation.label if item.annotation else UNLABELLED


def passed(item: Item) -> bool | None:
    """A row that ended in an error never passes. None if the row has no label, as in a retrieval-only run."""
    return None if outcome(item) == UNLABELLED else outcome(item) == PASS


def label_sources(record: Record) -> Counter[str]:
    """How many labels stand from each of "rule", "model" and "human"."""
    return Counter(item.annotation.by for item in record.items if item.annotation)


def scores(record: Record) -> Iterator[tuple[Item, str, float | None, str]]:
    """Item, metric, value and the reason for a missing value, for every row and every metric that any row has."""
    metrics = _scored_metrics(record)
    for item in record.items:
        for metric in metrics:
            value = item.scores.get(metric)
            reason = item.undefined.get(metric) or item.error or "not scored"
            yield item, metric, value, reason if value is None else ""


def metrics_of(*records: Record) -> list[str]:
    """The pass rate, then every metric that any row has."""
    idle = idle_metrics(*records)
    metrics = ["pass", *(metric for metric in _scored_metrics(*records) if metric not in idle)]
    if "answer_relevancy" in metrics:
        metrics.insert(metrics.index("answer_relevancy") + 1, ANSWERABLE_RELEVANCY)
    return list(dict.fromkeys(metrics))


def idle_metrics(*records: Record) -> tuple[str, ...]:
    """Those on citation marks, if no answer has one and there are others to show. They are shown only by name."""
    cites = any(item.marks for record in records for item in record.items)
    return () if cites or set(_scored_metrics(*records)) <= set(MARK_METRICS) else MARK_METRICS


def known_metric(name: str, *records: Record) -> str:
    """The key of a metric that a user named: one of ours, or any that these records hold."""
    known = [*DERIVED, *METRICS, *_scored_metrics(*records)]
    key = name if name in known else name.strip().lower().replace(" ", "_").replace("pass_rate", "pass")
    if key not in known:
        raise InputError(f"There is no metric {name!r}. The nearest is {nearest(key, known)}.")
    return key


def direction(metric: str) -> int:
    """1 if higher is better, and -1 if lower is."""
    return -1 if metric in LOWER_IS_BETTER else 1


def value_of(item: Item, metric: str) -> float | None:
    """The row's score, for the metrics in `DERIVED` too."""
    if metric == ANSWERABLE_RELEVANCY:
        return None if item.unanswerable else item.scores.get("answer_relevancy")
    if metric in DERIVED:
        found = passed(item) if metric == "pass" else item.abstained
        return None if found is None else float(found)
    return item.scores.get(metric)


def cited_spans(chunk: Chunk, citations: Sequence[Citation]) -> list[tuple[int, int]]:
    """The stretches of a chunk that a cited passage covers, counted from the chunk's start."""
    if chunk.start is None or chunk.end is None:
        return []
    spans = [
        (max(citation.start, chunk.start) - chunk.start, min(citation.end, chunk.end) - chunk.start)
        for citation in citations
        if citation.document == chunk.document
    ]
    return sorted((start, end) for start, end in spans if start < end)


def _scored_metrics(*records: Record) -> list[str]:
    present = {metric for record in records for item in record.items for metric in (*item.scores, *item.undefined)}
    return [metric for metric in METRICS if metric in present] + sorted(present - set(METRICS))


def failed_calls(total: int, errors: Mapping[str, str | None], judge_errors: Mapping[str, str | None]) -> list[str]:
    """A sentence on the rows that the judge failed on and one on the system's, if any. Causes are by the row's name."""
    sentences = []
    faults = {"rows are not scored, because the judge failed": judge_errors, "questions ended in an error": errors}
    for what, causes in faults.items():
        if failed := [f"{name}: {cause}" for name, cause in causes.items() if cause]:
            sentences.append(f"{len(failed)} of {total} {what}. {failed[0]}")
    return sentences


def failed_rows(items: list[Item]) -> list[str]:
    """An error in a trace is a finding, and no call of ours that could be made again."""
    errors = {item.id: item.error for item in items if not item.trace}
    judge_errors = {item.id: item.judge_error for item in items}
    return failed_calls(len(items), errors, judge_errors)
