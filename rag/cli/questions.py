from pathlib import Path

import typer

from rag.cli.options import Config, CorpusFolder, Overrides, open_study
from rag.records.questions import load_questions, problems

app = typer.Typer(help="Test sets.", no_args_is_help=True)


@app.command()
def check(file: Path, corpus: CorpusFolder = None, config: Config = None, overrides: Overrides = None) -> None:
    """Prove that every cited passage is in its document."""
    test_set = load_questions(file)
    if found := problems(test_set, open_study(config, overrides, corpus=corpus).corpus):
        print("\n".join(found))
        raise typer.Exit(1)
    passages = sum(len(question.passages) for question in test_set.questions)
    print(
        f"{test_set.version()} ({test_set.hash[:12]}): {len(test_set.questions)} questions, {passages} passages found."
    )


@app.command()
def freeze(file: Path) -> None:
    """Keep a numbered copy of this version of a test set beside it."""
    print(file.with_name(load_questions(file).version(freeze=True)))
