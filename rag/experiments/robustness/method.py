"""What untidy questions cost a system."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rag.corpus.writing import check_target
from rag.errors import InputError
from rag.experiments.robustness.copies import copies_of, known_kinds
from rag.experiments.robustness.record import RobustnessRecord
from rag.experiments.robustness.result import Robustness
from rag.experiments.robustness.run import run_robustness
from rag.study import Study
from rag.tabular.questions import stratified

RETRIEVERS = ("dense", "hybrid")


def robustness(
    study: Study,
    *,
    phase: int = 3,
    kinds: Iterable[str] | str | None = None,
    limit: int | None = None,
    answers: int | None = None,
    seed: int = 0,
    output: Path | str | None = None,
    replay: Path | str | None = None,
) -> Robustness:
    """Ask the test set and its copies, and save `results/robustness_DATE.json`. `replay` opens a record instead.

    `limit` caps the questions, and `answers` those that are answered as well as retrieved for. The study's pipeline
    runs with dense and with hybrid retrieval; an outside system runs as it is.
    """
    workspace = study
    if replay:
        return Robustness(workspace.store.open(replay, RobustnessRecord), study.root / replay)
    if (limit is not None and limit < 1) or (answers or 0) < 0:
        raise InputError("Give a limit from 1, and a number of answers from 0.")
    chosen, (settings, test_set) = known_kinds(kinds), study.asked(phase)
    if output:
        check_target(study.root / output, read=[test_set.path])
    originals = stratified([row for row in test_set.questions if not row.original], limit)
    if not originals:
        raise InputError(f"{test_set.path.name} holds only copies. Give the test set that they were made from.")
    answerable = [row for row in originals if not row.unanswerable]
    answered = {row.cluster for row in (originals if answers is None else stratified(answerable, answers))}
    if not answered and not any(row.passages for row in originals):
        raise InputError(f"{test_set.path.name}: no question cites a passage, so retrieval alone can't be scored.")
    copies = copies_of(originals, chosen, seed, settings.generator, workspace.cache)
    systems = {str(settings.system.kind): settings}
    if settings.system.kind == "pipeline":
        systems = {mode: study.changed(f"retrieval.mode={mode}").settings(phase) for mode in RETRIEVERS}
    record = run_robustness(workspace, systems, phase, replace(test_set, questions=originals), copies, answered)
    record.config["run"] = {"kinds": chosen, "limit": limit, "answers": answers, "seed": seed}
    return Robustness(record, workspace.store.save(record, "robustness", output))
