"""Questions that a method wrote: save them, record a reader's decision, and add the accepted ones to a test set."""

from pathlib import Path
from typing import Any

from rag.errors import InputError
from rag.records.files import locked, read_json, validated, write_json
from rag.records.schema import Question
from rag.tabular.questions import read_questions

SOURCES = {"source_document", "source_passage"}


def save_questions(questions: list[Question], path: Path, replace: bool = True) -> Path:
    return write_json(list(map(_row, questions)), json_target(path), replace)


def json_target(path: Path) -> Path:
    if path.suffix.lower() != ".json":
        raise InputError(f"{path.name}: questions are written as JSON, so give a name that ends in .json.")
    return path


def _row(question: Question) -> dict[str, Any]:
    row = {name: value for name, value in question.model_dump().items() if name in Question.model_fields}
    return {
        name: value for name, value in row.items() if value is not None or (name in SOURCES and question.unanswerable)
    }


def waiting(path: Path) -> list[Question]:
    """The drafts in a file that decisions can be written to."""
    _own_rows(path, "In a spreadsheet, set review_status to accepted or rejected yourself.")
    return [question for question in read_questions(path) if question.review_status == "draft"]


def decide(path: Path, id: str, accept: bool, **edits: str) -> Question:
    """Accept or reject one question. The file is read again under a lock, so two readers lose nothing."""
    with locked(path):
        rows, questions = _own_rows(path), read_questions(path)
        place = next((n for n, question in enumerate(questions) if question.id == id), None)
        if place is None:
            raise InputError(f"{path.name}: there is no question {id} any more.")
        before = _row(questions[place])
        changes: dict[str, Any] = {
            name: text.strip() or None for name, text in edits.items() if text.strip() != (before.get(name) or "")
        }
        if changes.get("type") == "not_in_corpus":
            changes |= dict.fromkeys(SOURCES)
        if "expected_answer" in changes and "expected_claims" in before:
            changes["expected_claims"] = None
        edited = bool(changes) or before.get("review_status") == "edited"
        changes["review_status"] = "rejected" if not accept else "edited" if edited else "accepted"
        decided = validated(Question, before | changes, f"{path.name}, {id}")
        rows[place] |= changes
        write_json(rows, path)
    return decided


def merge(base: Path, drafts: Path, output: Path | None = None) -> int:
    """Add the accepted drafts to `base`, or write both to `output`. Returns how many were new."""
    had = read_questions(base)
    rows = list(map(_row, had)) if output else _own_rows(base, "Name a new file with --output.")
    ids, wordings = {question.id for question in had}, {question.wording for question in had}
    accepted = [question for question in read_questions(drafts) if question.review_status in ("accepted", "edited")]
    if not accepted:
        raise InputError(f"{drafts.name}: no question is accepted yet. Run: rag questions review {drafts.name}")
    new = [question for question in accepted if question.wording not in wordings]
    for question in new:
        names = (f"{question.id}-{number}" if number > 1 else question.id for number in range(1, len(ids) + 2))
        question.id = next(name for name in names if name not in ids)
        ids.add(question.id)
    write_json([*rows, *map(_row, new)], json_target(output or base))
    return len(new)


def _own_rows(path: Path, advice: str = "") -> list[dict[str, Any]]:
    """The rows as they were saved, so that writing them back loses no field that we don't know."""
    count = len(read_questions(path))
    rows = read_json(path) if path.suffix.lower() == ".json" else None
    if not isinstance(rows, list) or len(rows) != count or not all("question" in row for row in rows):
        raise InputError(
            f"{path.name}: only a JSON list with our field names can be changed in place. {advice}".strip()
        )
    return rows
