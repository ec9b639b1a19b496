"""What several commands share."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from rag.analysis.rows import passed
from rag.errors import InputError
from rag.metrics.registry import known_metrics
from rag.records.schema import Item, Record
from rag.run import Run
from rag.study import Study

Config = Annotated[Path | None, typer.Option(help="The study file. Default: the nearest rag.toml.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", help="Change a setting: section.key=value.")]
CorpusFolder = Annotated[Path | None, typer.Option("--corpus", help="A folder of documents.")]
Questions = Annotated[Path | None, typer.Option(help="A test set.")]
ColumnChoices = Annotated[
    list[str] | None, typer.Option("--column", help="Read a column as a field, such as reference=truth. Repeat it.")
]
Metrics = Annotated[str | None, typer.Option(help="Score only these, as a,b.")]
Kinds = Annotated[str | None, typer.Option(help="Some of typos,synonyms,casual,keywords,paraphrase. Default: all.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Take only this many rows, spread over their kinds.")]


def open_study(config: Path | None, overrides: list[str] | None = None, **paths: Path | None) -> Study:
    """The study, or outside one the defaults in this folder. `corpus` and `questions` name its data."""
    keys = {"corpus": "corpus.path", "questions": "questions.test"}
    changes = [*(overrides or []), *(f"{keys[name]}={path.resolve()}" for name, path in paths.items() if path)]
    return Study.load(config, changes) if config else Study.nearest(changes)


def with_columns(overrides: list[str] | None, section: str, choices: list[str] | None) -> list[str]:
    """The overrides, and one for each `--column FIELD=HEADING`. The section is `questions` or `answers`."""
    for choice in choices or []:
        if "=" not in choice:
            raise InputError(f"--column {choice}: write FIELD=HEADING, for example reference=truth.")
    return [*(overrides or []), *(f"{section}.columns.{choice.strip()}" for choice in choices or [])]


def read_line(prompt: str) -> str:
    typer.echo(prompt, nl=False, err=True)
    return input().strip()


def open_run(path: Path, config: Path | None = None) -> Run:
    return open_study(config).open(path.resolve())


def chosen_metrics(names: str | None) -> tuple[str, ...]:
    return known_metrics(names or "", "--metrics")


def finish(run: Run) -> None:
    """Print where the record is and how the run went. Exits with 4 if the system or the judge failed on a row."""
    print(run.path)
    typer.echo(outcome(run.record), err=True)
    report_errors(run.items)


def outcome(record: Record) -> str:
    items = record.items
    labels = Counter(passed(item) for item in items if not item.error)
    errors = sum(bool(item.error) for item in items)
    counts = {"pass": labels[True], "fail": labels[False], "ended in an error": errors, "have no label": labels[None]}
    told = ", ".join(f"{count} {what}" for what, count in counts.items() if count or what == "pass")
    lines = [f"{len(items)} rows: {told}." if labels[None] < len(items) else f"{len(items)} rows, with no labels."]
    if record.provenance.resumed:
        lines.append(f"It resumed a run begun at {record.provenance.resumed:%Y-%m-%d %H:%M}.")
    return "\n".join(lines)


def report_errors(items: list[Item]) -> None:
    unscored = [(item.id, item.judge_error) for item in items if item.judge_error]
    failed = [(item.id, item.error) for item in items if item.error]
    faults = {"rows are not scored, because the judge failed": unscored, "questions ended in an error": failed}
    for what, rows in faults.items():
        if rows:
            typer.echo(f"{len(rows)} of {len(items)} {what}. {rows[0][0]}: {rows[0][1]}", err=True)
    if unscored or failed:
        typer.echo("Run the same command again to repeat only the calls that failed.", err=True)
        raise typer.Exit(4)
