from pathlib import Path
from typing import Annotated

import typer

from rag.flags import Config, CorpusFolder, Limit, Overrides, Questions, open_study


def interference(
    folders: Annotated[list[Path] | None, typer.Argument(help="Other documents, added a folder at a time.")] = None,
    limit: Limit = None,
    output: Annotated[Path | None, typer.Option(help="Default: results/interference_YYYYMMDD.json.")] = None,
    corpus: CorpusFolder = None,
    questions: Questions = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Retrieve for the test set while the corpus grows, as phases 2 and 3 do."""
    from rag.experiments.interference import method as growing

    study = open_study(config, overrides, corpus=corpus, questions=questions)
    added = [folder.resolve() for folder in folders or []]
    result = growing.interference(study, added, limit=limit, output=output and output.resolve())
    print(f"{result!r}\n\n{result.path}")
    if any(row.error for row in result.record.items):
        raise typer.Exit(4)
