"""The runs that a notebook reads when it is given none. Each function takes runs oldest first."""

from collections.abc import Sequence

from rag.analysis.rows import AnyRun, NamedRecord

MOST_WITHOUT_A_PHASE = 4


def newest_by_phase(runs: Sequence[AnyRun], like: NamedRecord) -> dict[int, AnyRun]:
    """Of the runs on the same test set as `like`. One that only retrieved counts if its phase has no other."""
    test_set = like.record.provenance.test_set_hash
    found = {}
    for run in sorted(runs, key=_has_answers):
        if run.record.stands_for is not None and run.record.provenance.test_set_hash == test_set:
            found[run.record.stands_for] = run
    return dict(sorted(found.items()))


def latest_runs(runs: Sequence[AnyRun], unpublished: Sequence[AnyRun]) -> list[AnyRun]:
    """The newest of each phase, unless the researcher's last run was of an outside system: then the last few such."""
    phases = [run for run in runs if run.record.stands_for is not None]
    if phases and not (unpublished and unpublished[-1].record.phase is None):
        return list(newest_by_phase(phases, like=phases[-1]).values())
    outside = [run for run in unpublished or runs if run.record.phase is None]
    return outside[-MOST_WITHOUT_A_PHASE:] or list(runs[-1:])


def _has_answers(run: NamedRecord) -> bool:
    return any(item.answer is not None for item in run.record.items)
