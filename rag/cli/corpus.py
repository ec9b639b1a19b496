from typing import Annotated

import typer

from rag.cli.shared import open_study
from rag.corpus import fetch_corpus
from rag.errors import InputError
from rag.flags import Config, Overrides

app = typer.Typer(help="Download the study's speeches.", no_args_is_help=True)


@app.command()
def fetch(
    base_url: Annotated[str | None, typer.Option(help="A mirror of the publisher's site.")] = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Download the speeches in the manifest into data/speeches."""
    study = open_study(config, overrides)
    if not (manifest := study.settings().corpus.manifest):
        raise InputError("There is nothing to fetch: the settings name no corpus.manifest.")
    folder = study.root / "data" / "speeches"
    print(f"{len(fetch_corpus(study.root / manifest, folder, base_url))} speeches are in {folder}")
