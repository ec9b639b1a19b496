from pathlib import Path
from typing import Annotated

import typer

from rag.flags import Config, CorpusFolder, Overrides, Seed, exit_if_failed, open_workspace


def generate(
    n: Annotated[int, typer.Option("-n", min=1, help="Questions to draft.")] = 20,
    output: Annotated[Path | None, typer.Option(help="The questions. Default: drafts/generated_YYYYMMDD.json.")] = None,
    corpus: CorpusFolder = None,
    mix: Annotated[
        str, typer.Option(help="Shares of single-hop, specific multi-hop and abstract multi-hop questions.")
    ] = "40,40,20",
    unanswerable: Annotated[float, typer.Option(min=0, max=1, help="The share that the corpus can't answer.")] = 0,
    persona: Annotated[list[str] | None, typer.Option(help="Who asks, such as 'a journalist'. Repeat it.")] = None,
    engine: Annotated[str, typer.Option(help="own, or ragas, which needs an endpoint.")] = "own",
    record: Annotated[
        Path | None, typer.Option(help="Every candidate, and why any was dropped. Default: a dated file in results/.")
    ] = None,
    label: Annotated[str, typer.Option(help="A name for the record on the site.")] = "",
    seed: Seed = 0,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Draft a test set from documents alone, each question tied to its passage."""
    from rag.experiments.generate import run

    try:
        shares = [float(share.strip(" %")) for share in mix.split(",")]
    except ValueError:
        shares = []
    result = run.generate(
        open_workspace(config, overrides, corpus=corpus),
        n,
        mix=shares,
        unanswerable=unanswerable,
        personas=persona or (),
        engine=engine,
        seed=seed,
        output=output and output.resolve(),
        record=record and record.resolve(),
        label=label,
    )
    typer.echo(f'{result!r}\nReview them with: rag questions review "{result.drafts}"', err=True)
    print(result.drafts)
    exit_if_failed(result.failures)
