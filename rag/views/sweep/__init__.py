"""A sweep's result. A page takes a saved one with `saved_sweep(study)`, or `study.tuning()`."""

from rag.views.sweep.ladder import ladder_figure, ladder_table
from rag.views.sweep.result import Sweep, saved_sweep

__all__ = ["Sweep", "ladder_figure", "ladder_table", "saved_sweep"]
