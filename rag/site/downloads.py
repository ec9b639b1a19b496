"""The files that a reader can download: each run's record, and its rows as a table."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from rag.records.runs import read_record
from rag.records.schema import Record
from rag.tabular.exports import spreadsheet

if TYPE_CHECKING:
    from rag.run import Run


def write_downloads(run: "Run", folder: Path) -> None:
    """Both come from the saved file and not from the opened run, so that what was elided stays elided."""
    shutil.copyfile(run.path, folder / f"{run.name}.json")
    (folder / f"{run.name}.csv").write_bytes(spreadsheet(read_record(run.path, Record), run.path, "csv"))
