"""Two runs, paired by question."""

from rag.run import Run
from rag.views.comparison import Comparison


def compare(a: Run, b: Run) -> Comparison:
    """Run `b` against run `a`. The result displays itself, and has `.plot()`."""
    return Comparison(a, b)
