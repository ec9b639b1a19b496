"""`rag table`: runs as one long CSV."""

import csv
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from rag.analysis.rows import scores
from rag.cli.options import Config
from rag.records.runs import load_record
from rag.run import Run

# In many locales a spreadsheet also starts a new cell at a semicolon or a tab.
FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")


def table(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run records.")], config: Config = None
) -> None:
    """Print every score as CSV: run,id,metric,value,reason."""
    # Scores are never elided, so neither the study nor its corpus is opened.
    runs = [Run(load_record(path), path) for path in paths]
    names = [run.name for run in runs]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["run", "id", "metric", "value", "reason"])
    for run in runs:
        name = run.name if names.count(run.name) == 1 else run.path.as_posix()
        for item, metric, value, reason in scores(run.record):
            writer.writerow([_text(name), _text(item.id), _text(metric), value, _text(" ".join(reason.split()))])


def _text(cell: str) -> str:
    return FORMULA_START.sub(r"\1'", cell)
