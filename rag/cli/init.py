from pathlib import Path
from typing import Annotated

import typer

from rag.flags import CorpusFolder, Questions


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder. No file in it is replaced.")],
    corpus: CorpusFolder = None,
    questions: Questions = None,
) -> None:
    """Start a study: settings, notebooks and report pages."""
    from rag.cli.starter import OWN_QUESTIONS, write_study

    if kept := write_study(folder, corpus, questions):
        more = f" and {len(kept) - 8} more" if len(kept) > 8 else ""
        typer.echo(f"These were there already, and are unchanged: {', '.join(kept[:8])}{more}.", err=True)
    print(folder.resolve())
    if corpus and not questions and not (folder / OWN_QUESTIONS).exists():
        typer.echo(f"Write your questions in {folder / OWN_QUESTIONS}. README.md shows how.", err=True)
    typer.echo("Next, in that folder:\n  rag doctor\n  rag evaluate --phase 2\n  quarto render", err=True)
