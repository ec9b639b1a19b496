"""Chunks as other systems and files give them."""

from typing import Any

from rag.records.schema import Chunk


def as_chunks(value: Any) -> list[Chunk] | None:
    """From text, or a list of texts or of tables with a text. Raises a ValueError that says what is wrong."""
    if value is None:
        return None
    rows = [row if isinstance(row, dict) else {"text": row} for row in (value if isinstance(value, list) else [value])]
    return [Chunk(**{"document": ""} | row) for row in rows]
