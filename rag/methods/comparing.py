"""Two runs, paired by question."""

from collections.abc import Iterable
from pathlib import Path

from rag.analysis.rows import known_metric
from rag.errors import InputError
from rag.methods.opening import as_run
from rag.run import Run
from rag.views.comparison import Comparison


def compare(a: Run | Path | str, b: Run | Path | str, metrics: Iterable[str] | str | None = None) -> Comparison:
    """Run `b` against run `a`, on all metrics or on these. The result displays itself, and has `.plot()`."""
    a, b = as_run(a), as_run(b)
    names = metrics.split(",") if isinstance(metrics, str) else metrics or ()
    chosen = tuple(dict.fromkeys(known_metric(name, a.record, b.record) for name in names if name.strip()))
    if "declined" in chosen:
        raise InputError("Neither more nor fewer refusals is better in itself, so declined has no verdict. Use pass.")
    return Comparison(a, b, chosen or None)
