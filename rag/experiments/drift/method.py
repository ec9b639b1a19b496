"""Whether users still ask what the test set asks."""

import logging
from pathlib import Path
from typing import Any

from rag.corpus.writing import check_target
from rag.errors import InputError
from rag.experiments.drift.record import DriftRecord, read_log
from rag.experiments.drift.result import Drift
from rag.experiments.drift.run import answer_picks, as_draft, measure
from rag.records.files import dated
from rag.study import Study
from rag.tabular.drafts import json_target, save_questions

MOST_PICKS = 500


def drift(
    study: Study,
    log: Any,
    *,
    n: int = 8,
    phase: int = 3,
    retrieval_only: bool = False,
    seed: int = 0,
    output: Path | str | None = None,
    drafts: Path | str | None = None,
    label: str = "",
    replay: Path | str | None = None,
) -> Drift:
    """Test a log against the test set, and draft `n` questions from the queries least like it.

    `log` is a file, a list or a data frame. The record goes to `results/`, or `output`, and the questions to `drafts/`,
    or `drafts`. `replay` opens a record instead.
    """
    workspace = study
    if replay:
        return Drift(workspace.store.open(replay, DriftRecord), study.root / replay)
    if not isinstance(n, int) or not 0 <= n <= MOST_PICKS:
        raise InputError(f"n: give a whole number from 0 to {MOST_PICKS}.")
    source = study.root / log if isinstance(log, str | Path) else log
    name = source.name if isinstance(source, Path) else "queries"
    queries, ask = read_log(source, name), n > 0 and _can_answer(study, phase)
    settings, test_set = study.asked(phase) if ask else (study.settings(), study.test_set)
    for target in filter(None, (output, drafts)):
        check_target(study.root / target, read=[source, test_set.path] if isinstance(source, Path) else [test_set.path])
    for_drafts = json_target(study.root / drafts) if drafts else dated(study.root / "drafts", "drift")
    record = measure(workspace, test_set, queries, name, n, seed)
    record.label = label
    if record.items and ask:
        answer_picks(record, workspace, settings, phase, retrieval_only)
    path = workspace.store.save(record, "drift", output)
    corpus = workspace.corpus_at_hand(test_set) if record.items else None
    questions = [as_draft(item, corpus) for item in record.items]
    return Drift(record, path, save_questions(questions, for_drafts, replace=bool(drafts)) if questions else None)


def _can_answer(study: Study, phase: int) -> bool:
    try:
        return study.settings(phase).system.kind != "pipeline" or bool(study.corpus)
    except InputError as error:
        if study.settings(phase).corpus.path:
            raise
        logging.getLogger("rag").warning("%s\nSo the drafts have no passages and no references.", error)
        return False
