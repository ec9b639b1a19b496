from pathlib import Path
from typing import Annotated

import typer

ELISION_IS_ON = (
    "Your documents are treated as private: saved runs and the site keep only the first and last words of a passage. "
    "Notebooks, `rag show` and `rag report` show it whole. If they are public, set redistribute = true in rag.toml."
)


def init(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="The study's folder. Default: the study that you are in, else here."),
    ] = None,
    corpus: Annotated[Path | None, typer.Option(help="Your folder of documents. Default: the sample.")] = None,
    questions: Annotated[Path | None, typer.Option(help="Your test set.")] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAMES", help="Add the notebooks of these methods, such as sweep,drift."),
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Write the files that a study lacks, though it is committed to Git.")
    ] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Your documents are public, so saved runs and the site may quote them.")
    ] = False,
) -> None:
    """Start a study: settings, notes, notebooks, pages and a paper. No file is replaced, and a clone gets none."""
    from rag.cli.starter import OWN_QUESTIONS, is_committed, questions_within, strip_outputs_in_git, write_study
    from rag.study import Study

    folder = folder or Study.nearest().root
    names = [name.strip().lower() for each in methods or () for name in each.split(",") if name.strip()]
    only_adds = bool(names) and (folder / "rag.toml").exists()
    if kept := write_study(folder, corpus, questions, names, restore, public):
        more = f" and {len(kept) - 8} more" if len(kept) > 8 else ""
        typer.echo(f"These were there already, and are unchanged: {', '.join(kept[:8])}{more}.", err=True)
    print(folder.resolve())
    if only_adds:
        typer.echo(f"Next, in that folder:\n  jupyter lab notebooks/{names[0]}.ipynb", err=True)
        return
    strip_outputs_in_git(folder)
    if is_committed(folder) and not restore:
        typer.echo("The study is set up. No file was added: `rag init --restore` writes those that it lacks.", err=True)
        typer.echo("Next, in that folder:\n  rag doctor\n  rag reproduce", err=True)
        return
    if questions and (own := folder / questions_within(folder, questions)).resolve() != questions.resolve():
        typer.echo(f"The test set is copied to {own}. From now on that file counts, and not {questions}.", err=True)
    if corpus and not public:
        typer.echo(ELISION_IS_ON, err=True)
    if corpus and not questions and not (folder / OWN_QUESTIONS).exists():
        typer.echo(f"Write your questions in {folder / OWN_QUESTIONS}. README.md shows how.", err=True)
    typer.echo("Next, in that folder:\n  rag doctor\n  rag evaluate --phase 2\n  quarto render", err=True)
    typer.echo("To test a RAG system of your own, set [system] in rag.toml and leave out --phase.", err=True)
