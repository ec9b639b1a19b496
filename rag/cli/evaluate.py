from pathlib import Path
from typing import Annotated

import typer

from rag.cli.options import Config, CorpusFolder, Limit, Metrics, Overrides, chosen_metrics, finish, open_study


def evaluate(
    phase: Annotated[int, typer.Option(min=0, max=3, help="0 empty, 1 one document, 2 all, 3 all and tuned.")],
    output: Annotated[Path | None, typer.Option(help="Default: results/phase_N_YYYYMMDD.json.")] = None,
    corpus: CorpusFolder = None,
    questions: Annotated[Path | None, typer.Option(help="A test set.")] = None,
    limit: Limit = None,
    retrieval_only: Annotated[bool, typer.Option("--retrieval-only", help="Retrieve and score that alone.")] = False,
    oracle: Annotated[bool, typer.Option("--oracle", help="Hand the generator the cited passages.")] = False,
    label: Annotated[str, typer.Option(help="A name for the run on the site.")] = "",
    metrics: Metrics = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Run one phase and save its record."""
    study = open_study(config, overrides, corpus=corpus, questions=questions)
    run = study.evaluate(
        phase,
        limit=limit,
        output=output and output.resolve(),
        label=label,
        metrics=chosen_metrics(metrics),
        retrieval_only=retrieval_only,
        oracle=oracle,
    )
    finish(run)
