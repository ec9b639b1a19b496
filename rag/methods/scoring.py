"""Answers made elsewhere, scored in one line."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rag.experiments.rescoring import score_file
from rag.methods.opening import nearest_study
from rag.records.schema import METRICS, known_metrics
from rag.run import Run
from rag.study import Study


def score(
    answers: Any, *, output: Path | str | None = None, metrics: Iterable[str] = METRICS, study: Study | None = None
) -> Run:
    """Score a data frame, a list of dicts, a file or a run, as `rag score` does. Paths start at the working folder."""
    workspace = (study or nearest_study()).workspace
    source = answers.path if isinstance(answers, Run) else answers
    source = Path(source).resolve() if isinstance(source, str | os.PathLike) else source
    record = score_file(workspace, source, known_metrics(metrics))
    return Run(record, workspace.save(record, "scored", Path(output).resolve() if output else None), workspace.elider)
