"""Read and write run records. Text of a corpus that may not be passed on is elided here, and restored here."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from rag.corpus import Elider
from rag.corpus.reading import read_bytes
from rag.errors import InputError
from rag.records.files import read_json, validated, write_json
from rag.records.schema import Record, RecordBase

Kind = TypeVar("Kind", bound=RecordBase)
MAX_MEGABYTES = 500
_remembered: dict[object, Record] | None = None


class NotARun(InputError):
    """A dated record of another kind: a sweep, say, or a judge's validation."""


def load_record(path: Path, elider: Elider | None = None) -> Record:
    """With no elider, elided text stays as it was saved; `rag.corpus.readable` shows it."""
    if _remembered is None or not path.is_file():
        return restored(_read(path), elider)
    key = path.resolve(), path.stat().st_mtime_ns, elider and elider.corpus.hash
    if key not in _remembered:
        _remembered[key] = restored(_read(path), elider)
    return _remembered[key]


def remember_records() -> None:
    """From now on a file is read once. That is for a process that changes no record, such as the site's kernel."""
    global _remembered
    _remembered = _remembered or {}


def _read(path: Path) -> Record:
    with suppress(ValidationError):  # a file as we write it is read this way, in less time and memory
        record = Record.model_validate_json(read_bytes(path, MAX_MEGABYTES))
        if "format" in record.model_fields_set:
            return record
    data = read_json(path, MAX_MEGABYTES)
    if isinstance(data, dict) and "kind" in data:
        raise NotARun(f"{path.name}: this is a {data['kind']} record, not a run.")
    if not isinstance(data, dict) or "format" not in data:
        if isinstance(data, dict) and "items" in data:
            validated(Record, data, path.name)  # names the key, if it is mistyped
        raise InputError(f"{path.name}: not a run record: it has no format number.")
    if data["format"] != 1:
        raise InputError(f"{path.name}: format {data['format']} is not known here. Upgrade RAG Logbook to read it.")
    return validated(Record, data, path.name)


def restored(record: Kind, elider: Elider | None) -> Kind:
    if record.elided and elider:
        return _rewritten(record, elider.restore).model_copy(update={"elided": False})
    return record


def save_record(record: RecordBase, path: Path, elider: Elider | None = None, replace: bool = True) -> Path:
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

    rows = [row.model_validate(visit(row.model_dump(mode="json"))) for row in vars(record)["items"]]
    return record.model_copy(update={"items": rows})
