"""`rag compare`: two runs, question by question."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rag.cli.shared import open_study
from rag.errors import InputError
from rag.flags import Config, Overrides
from rag.records.files import collector_paused
from rag.run import Run


@collector_paused()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="The earlier run.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The run to set against it.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of each metric's result.")] = False,
    metrics: Annotated[str | None, typer.Option(help="Compare only these, as a,b. The pass rate is pass.")] = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Say whether run B is better or worse than run A, and show the questions that changed."""
    from rag import functions
    from rag.views.wording import one_line

    study = open_study(config, overrides)
    paths = [study.store.find(path.resolve()) for path in (a, b)]
    first, second = (Run(study.store.open_without_evidence(path), path) for path in paths)
    found = functions.compare(first, second, metrics)
    if as_json or not found.matches:
        for warning in found.warnings:
            typer.echo(f"Warning: {one_line(warning)}", err=True)
    if not found.matches:
        raise InputError(f"{a.name} and {b.name} have no question in common, so there is nothing to compare.")
    typer.echo(json.dumps(found.verdicts(), indent=1, allow_nan=False) if as_json else repr(found))
