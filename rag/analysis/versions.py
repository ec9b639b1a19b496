"""Runs as versions of one system: their order, what changed between them, and which is up for release."""

from collections.abc import Sequence
from itertools import pairwise

from rag.analysis.changes import KINDS, changes
from rag.analysis.rows import AnyRun, NamedRecord, passed
from rag.records.schema import Record

CONTROLS = (0, 1)  # the phases that index too little to be released


def is_partial(record: Record) -> bool:
    questions = {item.question_id for item in record.items}
    return bool(record.stopped) or len(questions) < record.provenance.test_set_size


def in_order(runs: Sequence[AnyRun]) -> list[AnyRun]:
    """Oldest first, less those that were handed the cited passages."""
    return sorted((run for run in runs if not run.record.oracle), key=lambda run: run.record.created)


def series(record: Record) -> tuple[int, bool, str, bool]:
    """What the versions of one system share. Another phase or outside system, or a run with repeats, is no version."""
    return *_place(record), record.provenance.system, record.repeats > 1


def _place(record: Record) -> tuple[int, bool]:
    """Runs with no phase come first, and the best pipeline follows its phase."""
    return -1 if record.phase is None else record.phase, record.best


def marks(runs: Sequence[NamedRecord]) -> list[list[str]]:
    """For each run, the kinds of thing that differ from the run before it, if that is of the same series."""
    kinds = [
        {change.kind for change in changes(a.record, b.record)} if series(a.record) == series(b.record) else set()
        for a, b in pairwise(runs)
    ]
    return [[kind for kind in KINDS if kind in found] for found in (set(), *kinds)][: len(runs)]


def last_two(runs: Sequence[AnyRun], published: Sequence[AnyRun]) -> tuple[AnyRun | None, AnyRun | None]:
    """The version up for release, and the one before it.

    Published runs come before others, and go by phase. Trial runs count only if there is nothing else.
    """
    pool = in_order(published) or in_order(runs)
    whole = [run for run in pool if not is_partial(run.record) and any(passed(i) is not None for i in run.record.items)]
    pool = [run for run in whole if run.record.repeats == 1] or whole or pool
    if not pool:
        return None, None
    if in_order(published):
        pool.sort(key=lambda run: _place(run.record))
    while pool[-1].record.phase in CONTROLS and any(run.record.phase not in CONTROLS for run in pool):
        pool.pop()
    *earlier, last = pool
    earlier = [run for run in earlier if run.record.phase == last.record.phase] or earlier
    return last, earlier[-1] if earlier else None
