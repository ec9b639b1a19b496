"""Answers made elsewhere, as rows of a run that are yet to be scored."""

import contextlib
import logging
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from rag.errors import InputError
from rag.records.files import validated
from rag.records.reasoning import without_reasoning
from rag.records.schema import Chunk, Item, Search
from rag.records.searches import chunks_and_searches
from rag.tabular.cells import NOTHING, as_list, as_text, as_texts, is_blank, split_at_pipes
from rag.tabular.chunks import as_chunks, as_searches, search_by_id
from rag.tabular.columns import (
    GENERATED,
    GUESSES_FOR_A_QUESTION,
    GUESSES_FOR_AN_ANSWER,
    OF_A_QUESTION,
    OF_AN_ANSWER,
    Columns,
    ColumnUse,
    Row,
)
from rag.tabular.fields import as_ids, question_fields, settle
from rag.tabular.long_form import one_row_per_answer
from rag.tabular.peers import SYSTEM
from rag.tabular.questions import refuse_repeated_ids
from rag.tabular.tables import EXPORTED, SEAL, read_rows

OF_AN_EXPORT = {"chunk_details": (), "citations": (), "repeat": (), "unreported": (), EXPORTED: (), SEAL: ()}
COLUMNS = Columns(
    OF_A_QUESTION | OF_AN_ANSWER | OF_AN_EXPORT | {"retrieved_context_ids": (), "searches": (), "error": ()},
    guesses=GUESSES_FOR_AN_ANSWER | GUESSES_FOR_A_QUESTION,
)
CONTEXT = ("context", "metadata.context", "input.context", "item.context")
TABLE_RULE = re.compile(r"^ *+:?-{3,}+:? *$", re.MULTILINE)
ONE_CHUNK = (
    "%s: each row's chunks are one text, which counts as one chunk, so no score can tell their order. "
    'To give several, write a list in the cell: ["first", "second"].'
)
log = logging.getLogger("rag")


def read_systems(
    source: Any, name: str, chosen: Mapping[str, str] | None = None, graded: bool = False
) -> dict[str, list[Item]]:
    """Each system's answers, by its name. Only promptfoo's results hold more than one, or name it.

    `source` is a path, a data frame, or rows in memory. `chosen` gives the heading of any field with an unusual one.
    `graded` says that there are qrels, so that chunks can be scored without an answer.
    """
    columns = COLUMNS.choosing(chosen or {})
    systems: dict[str, list[Row]] = {}
    for row in read_rows(source, name, columns):
        systems.setdefault(str(row.others.pop(SYSTEM, "")), []).append(row)
    return {system: _items(rows, name, columns, graded) for system, rows in systems.items()}


def _items(rows: list[Row], name: str, columns: Columns, graded: bool) -> list[Item]:
    if "answer" not in columns.chosen:
        for row in rows:
            _prefer_generated(row)
        _prefer_the_target(rows)
    rows = one_row_per_answer(rows)
    settle(rows, answered=True)
    fields = {field for row in rows for field in row.cells}
    if "answer" in fields and "chunks" not in (*fields, *columns.chosen):
        for row in rows:
            _context_as_chunks(row, columns)
    cites = graded or bool(fields & {"source_passage", "source_document", "relevant_ids"})
    retrieved = bool(fields & {"retrieved_context_ids", "searches"}) or (cites and "chunks" in fields)
    retrieval_only = "answer" not in fields and retrieved
    for row in rows:
        row.cells["chunks"] = row.read("chunks", as_list)
    # Where chunks are joined into one text, no text is no chunks. A column of lists would have said [].
    joined = not any(isinstance(row.cells["chunks"], list) for row in rows)
    joined &= not all(is_blank(row.cells["chunks"]) for row in rows)
    items = [_item(row, number, columns, joined, retrieval_only) for number, row in enumerate(rows, 1)]
    refuse_repeated_ids(items, name)
    ColumnUse.of(rows).report(name)
    retrieved_texts = [[chunk.text for chunk in item.chunks] for item in items if item.chunks]
    if joined and all(len(texts) == 1 for texts in retrieved_texts) and any("\n" in text for [text] in retrieved_texts):
        log.warning(ONE_CHUNK, name)
    if empty := [item.id for item in items if item.answer == ""]:
        log.warning("%s: %d responses are empty, first that of %s. They are scored so.", name, len(empty), empty[0])
    return items


def _prefer_generated(row: Row) -> None:
    """Beside a column such as `prediction`, the one called `answer` is the reference."""
    if row.under("answer", "answer") and (generated := row.other(*GENERATED)):
        heading = row.headings["answer"]
        row.ignore("answer")
        row.put("answer", row.others[generated], generated)
        if "expected_answer" not in row.cells:
            row.put("expected_answer", row.others[heading], heading)


def _prefer_the_target(rows: list[Row]) -> None:
    """In Azure AI's results, a row that the target left unanswered must not fall back on the data set's answer."""
    headings = [row.headings.get("answer", "") for row in rows]
    if target := next((heading for heading in headings if heading.startswith("outputs.")), None):
        for row, heading in zip(rows, headings, strict=True):
            if heading.startswith("inputs."):
                row.ignore("answer")
                row.put("answer", None, target)


def _context_as_chunks(row: Row, columns: Columns) -> None:
    """Beside an answer, with no other chunks, the context is what the system was given."""
    if row.under("source_passage", *CONTEXT) and "source_passage" not in columns.chosen:
        row.ignore("source_passage")
    if (heading := row.other(*CONTEXT)) and not row.under("source_passage", "supporting_facts"):
        row.put("chunks", row.others[heading], heading)


def _answer(cell: Any) -> str | None:
    """A table prints a list of one object with a text. Any other text is the answer, though it look like a list."""
    with contextlib.suppress(ValueError):
        if isinstance(listed := as_list(cell), list) and len(listed) == 1 and isinstance(listed[0], dict):
            return as_text(listed)
    return as_text(cell)


def _item(row: Row, number: int, columns: Columns, joined: bool, retrieval_only: bool) -> Item:
    exported, found = EXPORTED in row.cells, [*row.headings.values(), *row.others]
    if "question" not in row.cells:
        raise columns.missing(row.place, "question", found, "query is missing")
    error = row.read("error", as_text) if exported or is_blank(row.cells.get("answer")) else None
    if "answer" not in row.cells and not (retrieval_only or exported or error):
        raise columns.missing(row.place, "answer", found, "response is missing")
    fields = question_fields(row, number)
    answer = row.read("answer", as_text if exported else _answer)
    if answer and not exported:
        answer = None if answer in ("nan", "NaN") else without_reasoning(answer)
        error = error or ("the response holds only reasoning" if answer == "" else None)
    if answer is None and "answer" in row.cells:
        error = error or "the file has no response for this question"
    fields |= {"answer": (answer or None) if error else answer, "error": error or None}
    fields["own_id"] = not (exported or is_blank(row.cells.get("id")))
    chunks, ids = _chunks(row, joined), row.read("retrieved_context_ids", as_ids)
    searches = row.read("searches", lambda cell: as_searches(as_list(cell))) or _naming(chunks, ids)
    fields["chunks"], fields["searches"] = chunks_and_searches(fields["question"], chunks, searches)
    if exported:  # other tools use these names for other things
        fields |= {"citations": row.read("citations", as_list) or [], "repeat": row.read("repeat", as_text) or None}
        fields |= dict.fromkeys(row.read("unreported", as_texts))
    return validated(Item, fields, row.place)


def _chunks(row: Row, joined: bool) -> list[Chunk] | None:
    value = row.cells["chunks"]
    if isinstance(value, str) and not joined and value.strip().lower() in NOTHING:
        return None
    deepevals_context = row.under("chunks", "context") and row.under("answer", "actual_output")
    if isinstance(value, str) and (row.under("chunks", "retrieval_context") or deepevals_context):
        value = split_at_pipes(value)
        if any(TABLE_RULE.match(part) and TABLE_RULE.search(before) for before, part in pairwise(value)):
            log.warning("%s: the split at | is doubtful, since it cuts a table. Save the chunks as a list.", row.place)
    try:
        chunks = as_chunks(as_text(value) if isinstance(value, int | float) else value)
    except ValueError as error:
        raise InputError(f"{row.place}: {row.headings['chunks']}: {error}.") from None
    if not chunks:
        return chunks
    details = row.read("chunk_details", as_list)
    if isinstance(details, list) and len(details) == len(chunks):
        return [_detailed(chunk, detail, row.place) for chunk, detail in zip(chunks, details, strict=True)]
    return chunks


def _naming(chunks: list[Chunk] | None, ids: list[str] | None) -> list[Search]:
    """Give the chunks their ids. Where the ids say more than the chunks then do, they are kept as a search."""
    if ids is None:
        return []
    if not chunks or len(chunks) != len(ids):
        return [search_by_id(ids)] if ids or chunks is None else []
    for chunk, id in zip(chunks, ids, strict=True):
        chunk.aliases += [id] if chunk.document not in ("", id) else []
        chunk.document = chunk.document or id
    return [] if ids == [chunk.document for chunk in chunks] else [search_by_id(ids)]


def _detailed(chunk: Chunk, detail: Any, place: str) -> Chunk:
    """Our exports give other tools the text as the generator saw it, and keep the rest of the chunk apart."""
    whole = validated(Chunk, detail | {"text": ""} if isinstance(detail, dict) else detail, f"{place}, chunk_details")
    return whole.model_copy(update={"text": chunk.text.removeprefix(whole.header).strip()})
