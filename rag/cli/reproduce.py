"""`rag reproduce`: ask a saved run's questions again, and say what came out the same."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rag.analysis.rows import failed_rows
from rag.cli.shared import open_study
from rag.flags import Config, CorpusFolder, Limit, Overrides


def reproduce(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run record.")],
    limit: Limit = None,
    output: Annotated[Path | None, typer.Option(help="Save the new run here. By default it is not saved.")] = None,
    corpus: CorpusFolder = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Ask a run's questions again, with its own settings and models and a cold cache.

    Exits with 0 if the judge's labels are the same, and with 1 if they are not.
    """
    from rag import functions

    study = open_study(config, overrides, corpus=corpus)
    with redirect_stdout(sys.stderr):  # what a user's function prints is not the command's data
        found = functions.reproduce(path.resolve(), limit=limit, output=output, study=study)
    typer.echo(repr(found))
    if failures := failed_rows(found.record.items):
        typer.echo("\n".join(failures), err=True)
        raise typer.Exit(4)
    raise typer.Exit(0 if found.matches else 1)
