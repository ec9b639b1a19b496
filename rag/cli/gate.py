"""`rag gate`: go, no-go or inconclusive."""

from pathlib import Path
from typing import Annotated

import typer

from rag.cli.shared import open_study
from rag.corpus import read_text
from rag.corpus.writing import check_kind
from rag.errors import InputError
from rag.flags import Config, Overrides

STATUS = {"go": 0, "no-go": 1, "inconclusive": 3}
BAR = "METRIC[:TYPE]=VALUE"


def gate(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run record.")],
    baseline: Annotated[Path | None, typer.Option(metavar="RUN", help="The last version's run.")] = None,
    least: Annotated[list[str] | None, typer.Option("--min", metavar=BAR, help="The lowest mean allowed.")] = None,
    most: Annotated[
        list[str] | None,
        typer.Option("--max", metavar=BAR, help="The highest mean allowed."),
    ] = None,
    max_drop: Annotated[list[str] | None, typer.Option(metavar=BAR, help="The largest fall from the baseline.")] = None,
    on: Annotated[
        str | None,
        typer.Option(
            metavar="<interval|mean>", help="What must clear a bar: the whole interval, by default, or the mean."
        ),
    ] = None,
    no_new_failures: Annotated[
        bool, typer.Option("--no-new-failures", help="What passed in the baseline must still pass.")
    ] = False,
    must_pass: Annotated[list[str] | None, typer.Option(metavar="ID,ID", help="Questions that must pass.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Also write the summary to this file.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.")] = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Check a run against your bars. Exits with 0 for go, 1 for no-go and 3 for inconclusive.

    --max also takes seconds, seconds_p95 and cost. Gates given here take the place of those in the study file.
    """
    from rag import functions

    if must_pass and not "".join(must_pass).strip(", "):
        raise InputError("--must-pass names no question. Give ids, as in q1,q7.")
    study = open_study(config, overrides)
    decision = functions.gate(
        run.resolve(),
        baseline.resolve() if baseline else None,
        min=_bars("--min", least),
        max=_bars("--max", most),
        max_drop=_bars("--max-drop", max_drop),
        on=on,
        no_new_failures=no_new_failures,
        must_pass=",".join(must_pass or ()),
        study=study,
    )
    if (least or most or max_drop or no_new_failures or must_pass) and study.settings().gates:
        typer.echo("The gates on the command line take the place of those in the study file.", err=True)
    named = [path.resolve() for path in (run, baseline, markdown, junit) if path]
    for output in filter(None, (markdown, junit)):
        if named.count(output.resolve()) > 1:
            raise InputError(f"{output}: this file is named twice, and would be overwritten.")
    if markdown:
        check_kind(markdown, "a gate's summary", lambda path: "## Release gate" in read_text(path))
    if junit:
        check_kind(junit, "JUnit XML", lambda path: "<testsuite" in read_text(path))
    summary = decision.markdown()
    typer.echo(summary, nl=False)
    _write(markdown, summary)
    _write(junit, decision.junit())
    raise typer.Exit(STATUS[decision.verdict])


def _bars(flag: str, given: list[str] | None) -> dict[str, float]:
    bars: dict[str, float] = {}
    for text in given or ():
        key, _, value = text.rpartition("=")
        try:
            bar = float(value)
        except ValueError:
            key = ""
        if not key or "=" in key:
            raise InputError(f"{flag} {text}: write one metric=value, for example faithfulness=0.9.")
        if key in bars and bars[key] != bar:
            raise InputError(f"{flag}: {key} is given two values.")
        bars[key] = bar
    return bars


def _write(path: Path | None, text: str) -> None:
    if path is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: can't be written: {error.strerror}.") from None
