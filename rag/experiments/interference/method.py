"""What a larger corpus costs retrieval."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rag.corpus.writing import check_target
from rag.errors import InputError
from rag.experiments.interference.record import InterferenceRecord
from rag.experiments.interference.result import Interference
from rag.experiments.interference.run import from_cited, grown, run_interference
from rag.study import Study

PHASES = (2, 3)


def interference(
    study: Study,
    folders: Iterable[Path | str] | Path | str = (),
    *,
    limit: int | None = None,
    output: Path | str | None = None,
    replay: Path | str | None = None,
) -> Interference:
    """Retrieve as phases 2 and 3 do while `folders` of other documents are added to the corpus, one after another.

    With no folder, it grows from the documents that the questions cite to the whole. Saves
    `results/interference_DATE.json`. `replay` opens a record instead.
    """
    workspace = study
    if replay:
        return Interference(workspace.store.open(replay, InterferenceRecord), study.root / replay)
    added = [study.root / folder for folder in ([folders] if isinstance(folders, Path | str) else folders)]
    if study.settings().system.kind != "pipeline":
        raise InputError("Documents can be added only to the study's own pipeline, and the settings name another.")
    _, test_set = study.asked(PHASES[0])
    if output:
        check_target(study.root / output, read=[test_set.path])
    if not (citing := [row for row in test_set.questions if row.passages]):
        raise InputError(f"{test_set.path.name}: no question cites a passage, so retrieval alone can't be scored.")
    phases = {phase: study.settings(phase) for phase in PHASES}
    stages = grown(study.corpus, added) if added else from_cited(study.corpus, citing)
    record = run_interference(workspace, phases, replace(test_set, questions=citing), stages, limit)
    return Interference(record, workspace.store.save(record, "interference", output))
