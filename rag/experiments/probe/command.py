import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rag.flags import Config, CorpusFolder, Overrides, Seed, exit_if_failed, open_workspace


def probe(
    n: Annotated[int, typer.Option("-n", min=1, help="Facts to ask about.")] = 10,
    phase: Annotated[int, typer.Option(min=0, max=3, help="The phase whose system is asked.")] = 3,
    attempts: Annotated[int, typer.Option(min=1, help="Tries at each question, each in other words.")] = 2,
    languages: Annotated[str, typer.Option(help="The languages to ask in, as de,fr,en. Default: English.")] = "",
    description: Annotated[str, typer.Option(help="What the chatbot is for.")] = "",
    company: Annotated[str, typer.Option(help="Whose chatbot it is.")] = "",
    seed: Seed = 0,
    output: Annotated[Path | None, typer.Option(help="The record. Default: results/probe_YYYYMMDD.json.")] = None,
    corpus: CorpusFolder = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Ask about the corpus's facts directly, with a false premise, and with a true one."""
    from rag.experiments.probe import run

    with redirect_stdout(sys.stderr):
        result = run.probe(
            open_workspace(config, overrides, corpus=corpus),
            n,
            phase=phase,
            attempts=attempts,
            languages=languages,
            description=description,
            company=company,
            seed=seed,
            output=output and output.resolve(),
        )
    print(f"{result.examples().listed()}\n\n{result!r}\n\n{result.path}")
    exit_if_failed(result.failures)
