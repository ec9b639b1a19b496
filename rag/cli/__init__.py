"""The `rag` command."""

import io
import logging
import sys

import typer

from rag.cli import corpus, evaluate, judge, prepare, questions, review, score, show, table
from rag.errors import InputError

app = typer.Typer(
    help="Evaluate a RAG system, keep each run, and read what went wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (evaluate.evaluate, score.score, show.show, review.review, table.table, prepare.prepare):
    app.command()(command)
app.add_typer(corpus.app, name="corpus")
app.add_typer(questions.app, name="questions")
app.add_typer(judge.app, name="judge")


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe would otherwise use a code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    log, handler = logging.getLogger("rag"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    logging.getLogger().addHandler(logging.NullHandler())  # or a library's basicConfig prints each line again
    try:
        app(arguments, prog_name="rag")
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
