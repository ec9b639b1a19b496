"""What several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from rag.records.schema import Item, known_metrics
from rag.run import Run
from rag.study import Study

Config = Annotated[Path | None, typer.Option(help="The study file. Default: the nearest rag.toml.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", help="Change a setting: section.key=value.")]
CorpusFolder = Annotated[Path | None, typer.Option("--corpus", help="A folder of documents.")]
Questions = Annotated[Path | None, typer.Option(help="A test set.")]
Metrics = Annotated[str | None, typer.Option(help="Score only these, as a,b.")]
Kinds = Annotated[str | None, typer.Option(help="Some of typos,synonyms,casual,keywords,paraphrase. Default: all.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Take only this many rows, spread over their kinds.")]


def open_study(config: Path | None, overrides: list[str] | None = None, **paths: Path | None) -> Study:
    """The study, or outside one the defaults in this folder. `corpus` and `questions` name its data."""
    keys = {"corpus": "corpus.path", "questions": "questions.test"}
    changes = [*(overrides or []), *(f"{keys[name]}={path.resolve()}" for name, path in paths.items() if path)]
    return Study.load(config, changes) if config else Study.nearest(changes)


def read_line(prompt: str) -> str:
    typer.echo(prompt, nl=False, err=True)
    return input().strip()


def open_run(path: Path, config: Path | None = None) -> Run:
    return open_study(config).open(path.resolve())


def chosen_metrics(names: str | None) -> tuple[str, ...]:
    return known_metrics(names or "", "--metrics")


def finish(run: Run) -> None:
    """Print where the record is, and exit with 4 if a question ended in an error."""
    print(run.path)
    report_errors(run.items)


def report_errors(items: list[Item]) -> None:
    if failed := [item for item in items if item.error]:
        typer.echo(
            f"{len(failed)} of {len(items)} questions ended in an error. {failed[0].id}: {failed[0].error}",
            err=True,
        )
        raise typer.Exit(4)
