"""A method takes a run or its path, inside a study or outside any."""

from collections.abc import Iterable
from pathlib import Path

from rag.config import find_study_file
from rag.errors import InputError
from rag.run import Run
from rag.study import Study


def nearest_study(overrides: Iterable[str] = ()) -> Study:
    """The study in or above this folder, or else the defaults."""
    try:
        path = find_study_file(Path.cwd())
    except InputError:
        return Study(Path.cwd(), overrides=overrides)
    return Study.load(path, overrides)


def as_run(run: Run | Path | str, study: Study | None = None) -> Run:
    """A path starts at the current folder, or failing that at the study's."""
    if isinstance(run, Run):
        return run
    return (study or nearest_study()).open(Path(run).resolve() if Path(run).exists() else run)
