"""Read and write run records. Text of a corpus that may not be passed on is elided here, and restored here."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rag.corpus import Elider
from rag.errors import InputError
from rag.records.files import read_json, validated, write_json
from rag.records.schema import Dated, Record

Kind = TypeVar("Kind", bound=Dated)


class NotARun(InputError):
    """A dated record of another kind: a sweep, say, or a judge's validation."""


def load_record(path: Path, elider: Elider | None = None) -> Record:
    """With no elider, elided text stays as it was saved; `rag.corpus.readable` shows it."""
    data = read_json(path)
    if isinstance(data, dict) and "kind" in data:
        raise NotARun(f"{path.name}: this is a {data['kind']} record, not a run.")
    if not isinstance(data, dict) or "format" not in data:
        if isinstance(data, dict) and "items" in data:
            validated(Record, data, path.name)  # names the key, if it is mistyped
        raise InputError(f"{path.name}: not a run record: it has no format number.")
    if data["format"] != 1:
        raise InputError(f"{path.name}: format {data['format']} is not known here. Upgrade RAG Logbook to read it.")
    return restored(validated(Record, data, path.name), elider)


def restored(record: Kind, elider: Elider | None) -> Kind:
    if record.elided and elider:
        return _rewritten(record, elider.restore).model_copy(update={"elided": False})
    return record


def save_record(record: Dated, path: Path, elider: Elider | None = None, replace: bool = True) -> Path:
    """With an elider, no long stretch of its corpus reaches the file."""
    if elider and not record.elided:
        record = _rewritten(record, elider.elide).model_copy(update={"elided": True})
    return write_json(record.model_dump(mode="json"), path, replace)


def _rewritten(record: Kind, rewrite: Callable[[str], str]) -> Kind:
    def visit(value: object) -> object:
        if isinstance(value, dict):
            return {key: inner if key == "header" else visit(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [visit(inner) for inner in value]
        return rewrite(value) if isinstance(value, str) else value

    data = record.model_dump(mode="json")
    return type(record).model_validate(data | {"items": visit(data["items"])})
