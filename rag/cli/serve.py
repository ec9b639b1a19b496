import time
from contextlib import suppress
from typing import Annotated

import typer

from rag.cli.shared import open_study
from rag.flags import Config, CorpusFolder, Overrides


def serve(
    phase: Annotated[int, typer.Option(min=0, max=3, help="The phase whose documents and settings are served.")] = 2,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    corpus: CorpusFolder = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Offer the study's pipeline over HTTP on this machine, and print its address when it is ready."""
    from rag.runner import serving

    with serving.serve(open_study(config, overrides, corpus=corpus), phase, port) as url, suppress(KeyboardInterrupt):
        print(url, flush=True)
        typer.echo('POST {"question": "…"} to /vector-search or /chat-with-context. Ctrl-C stops it.', err=True)
        while True:
            time.sleep(1)
