"""Score answers that already exist: a saved record again, or a file from another system."""

from pathlib import Path

from rag.corpus import is_elided
from rag.errors import InputError
from rag.experiments import provenance
from rag.experiments.workspace import Workspace
from rag.records.answers import read_answers
from rag.records.files import read_json
from rag.records.runs import load_record
from rag.records.schema import Provenance, Record
from rag.scoring.judges import make_judge, score_items


def score_file(workspace: Workspace, path: Path, metrics: tuple[str, ...]) -> Record:
    data = read_json(path)
    record = _saved(workspace, path) if isinstance(data, dict) and "format" in data else _outside(data, path)
    judge = make_judge(workspace.settings.judge, workspace.cache)
    score_items(record.items, judge, metrics)
    machine = provenance.of_machine(workspace.root, judge.used)
    record.provenance = record.provenance.model_copy(
        update=machine.model_dump(include={"packages", "commit", "hardware"})
        | {"judge": judge.name, "models": record.provenance.models | machine.models}
    )
    record.config["judge"] = workspace.settings.judge.model_dump()
    record.created = provenance.now()
    return record


def _saved(workspace: Workspace, path: Path) -> Record:
    record = load_record(path, workspace.elider)
    if not record.provenance.redistribute and any(is_elided(item.model_dump_json()) for item in record.items):
        raise InputError(f"{path.name}: its text is elided and the corpus is not here. Get it with: rag corpus fetch")
    return record


def _outside(data: object, path: Path) -> Record:
    items = read_answers(data, path.name)
    asked = repr([(item.id, item.question, item.expected_answer) for item in items])
    origin = Provenance(test_set=path.name, test_set_hash=provenance.digest(asked), test_set_size=len(items))
    return Record(created=provenance.now(), label=path.stem, provenance=origin, items=items)
