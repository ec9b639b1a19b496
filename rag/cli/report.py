"""`rag report`: one file that says what to fix first."""

from pathlib import Path
from typing import Annotated

import typer

from rag.cli.shared import open_study
from rag.flags import Config, CorpusFolder, Overrides


def report(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run record.")],
    baseline: Annotated[Path | None, typer.Option(help="An earlier run to set beside it.")] = None,
    output: Annotated[Path, typer.Option(help="The file to write. It replaces only a report.")] = Path("report.html"),
    corpus: CorpusFolder = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Write one HTML file with the verdict, the causes of failure and all the rows."""
    from rag import functions

    study = open_study(config, overrides, corpus=corpus)
    found = functions.report(path.resolve(), baseline and baseline.resolve(), study=study)
    print(found.save(output))
    typer.echo(repr(found), err=True)
