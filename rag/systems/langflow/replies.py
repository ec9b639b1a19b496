"""The answer and the chunks in Langflow's reply to a run."""

import json
import re
from contextlib import suppress
from typing import Any

from rag.models.transport import RetryableError, Unreadable
from rag.records.schema import Chunk, Usage
from rag.systems.replies import as_usage
from rag.tabular.chunks import as_chunks

# How a Chat Output writes each of a vector store's search results.
FENCED = re.compile(r"^```json\n(.*?)\n```$", re.DOTALL | re.MULTILINE)


def outputs_of(data: Any) -> dict[str, dict[str, Any]]:
    """What each component gave, by its id."""
    try:
        found = [
            {"component_id": "the output"} | output for run in data["outputs"] for output in run["outputs"] if output
        ]
        return {output["component_id"]: output for output in found}
    except (LookupError, TypeError):
        raise Unreadable("the reply is not that of a Langflow run") from None


def answer_of(output: dict[str, Any]) -> str:
    text = _given(output)[0]
    if not isinstance(text, str | None):
        raise Unreadable(f"{output['component_id']} gives no text. Name another component in langflow.answer_from")
    if not (text and text.strip()):
        raise RetryableError("the answer is empty")
    return text


def usage_of(output: dict[str, Any]) -> Usage | None:
    return as_usage(_given(output)[1])


def chunks_of(output: dict[str, Any]) -> list[Chunk]:
    """From search results, or from text: JSON, or else passages parted by blank lines."""
    given = _given(output)[0]
    if isinstance(given, str):
        text, given = given, [part for part in re.split(r"\n\s*\n", given) if part.strip()]
        with suppress(ValueError, RecursionError):
            parsed = [json.loads(part) for part in FENCED.findall(text) or [text]]
            given = parsed if isinstance(parsed[0], dict | list) else given
    try:
        return as_chunks(given) or []
    except ValueError as error:
        raise Unreadable(f"{output['component_id']}: {error}, or set langflow.chunks_from") from None


def _given(output: dict[str, Any]) -> tuple[Any, Any]:
    """An output's message, or another component's first result, and the tokens that were used up to there."""
    try:
        if message := next(iter((output.get("results") or {}).values()), None):
            return message["text"], (message.get("properties") or {}).get("usage")
        value = next((part["message"] for part in (output.get("outputs") or {}).values()), None)
        return value["text"] if isinstance(value, dict) and "sender" in value else value, None
    except (LookupError, TypeError, AttributeError):
        raise Unreadable(f"what {output['component_id']} gave can't be read") from None
