"""`rag table`: runs as one long CSV."""

from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from rag.analysis.rows import scores
from rag.cli.shared import name_unvalidated, open_study
from rag.flags import Config
from rag.records.files import collector_paused
from rag.records.runs import load_record
from rag.run import Run
from rag.tabular.cells import printable
from rag.tabular.spreadsheets import csv_text

COLUMNS = ("run", "id", "metric", "value", "reason")


@collector_paused()
def table(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run records.")], config: Config = None
) -> None:
    """Print every score as CSV: run,id,metric,value,reason."""
    paths = [path if path.exists() else open_study(config).store.find(path.resolve()) for path in paths]
    # Scores are never elided, so the corpus is not opened.
    runs = [Run(load_record(path), path) for path in paths]
    names = [run.name for run in runs]
    shown, rows = cache(printable), []
    for run, name in zip(runs, names, strict=True):
        title = shown(name if names.count(name) == 1 else run.path.as_posix())
        for item, metric, value, reason in scores(run.record):
            why = " ".join(shown(reason).split())
            rows.append({"run": title, "id": shown(item.id), "metric": shown(metric), "value": value, "reason": why})
    name_unvalidated(*(run.record for run in runs))
    print(csv_text(rows, COLUMNS), end="")
