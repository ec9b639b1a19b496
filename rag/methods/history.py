"""A study's runs over time."""

from collections.abc import Iterable

from rag.analysis.rows import known_metric
from rag.analysis.versions import in_order
from rag.study import Study
from rag.views.history import History


def history(study: Study, metrics: Iterable[str] | str | None = None, phase: int | None = None) -> History:
    """Every saved run, or those of one phase, oldest first. The result displays as a figure, and has `.table()`."""
    runs = [run for run in in_order(study.runs()) if phase in (None, run.record.phase)]
    names = metrics.split(",") if isinstance(metrics, str) else metrics or ()
    return History(runs, [known_metric(name, *(run.record for run in runs)) for name in names] or None)
