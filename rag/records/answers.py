"""Answers made elsewhere, in RAGChecker's input format."""

from typing import Any

from rag.errors import InputError
from rag.records.files import tidy, validated
from rag.records.questions import refuse_repeated_ids
from rag.records.schema import Item

FIELDS = {"query_id": "id", "query": "question", "gt_answer": "expected_answer", "response": "answer"}


def read_answers(data: Any, source: str) -> list[Item]:
    rows = data.get("results") if isinstance(data, dict) else data
    if not isinstance(rows, list) or not rows:
        raise InputError(f'{source}: expected a run record, or {{"results": [...]}} with at least one row.')
    items = [_item(row, number, f"{source}, row {number}") for number, row in enumerate(rows, 1)]
    refuse_repeated_ids(items, source)
    return items


def _item(row: Any, number: int, place: str) -> Item:
    if not isinstance(row, dict):
        raise InputError(f"{place}: a row is an object with a query and a response.")
    row = {key.strip().lower().replace(" ", "_"): value for key, value in row.items()}
    for required in ("query", "response"):
        if required not in row:
            raise InputError(f"{place}: {required} is missing.")
    fields: dict[str, Any] = {ours: _text(row.get(theirs), f"{place}: {theirs}") for theirs, ours in FIELDS.items()}
    fields |= {"id": fields["id"] or str(number), "question": fields["question"] or ""}
    fields |= {"expected_answer": fields["expected_answer"] or None, "expected_claims": row.get("expected_claims")}
    if (contexts := row.get("retrieved_context")) is not None:
        contexts = contexts if isinstance(contexts, list) else [contexts] if contexts else []
        fields["chunks"] = [_chunk(context, f"{place}: retrieved_context {n}") for n, context in enumerate(contexts, 1)]
    if fields["answer"] is None:
        fields["error"] = "the file has no response for this question"
    return validated(Item, fields, place)


def _chunk(context: Any, place: str) -> dict[str, str]:
    context = context if isinstance(context, dict) else {"text": context}
    if (text := _text(context.get("text"), place)) is None:
        raise InputError(f"{place} has no text.")
    return {"document": _text(context.get("doc_id"), place) or "", "text": text}


def _text(value: Any, place: str) -> str | None:
    if isinstance(value, list | dict):
        raise InputError(f"{place} must be text, not a {'list' if isinstance(value, list) else 'table'}.")
    return None if value is None or value != value else tidy(str(value))  # pandas writes NaN for an empty cell
