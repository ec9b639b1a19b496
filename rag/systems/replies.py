"""Whatever a user's function returns, as a Reply."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from rag.errors import CallFailed
from rag.records.schema import Usage
from rag.systems.outside import Reply
from rag.tabular.chunks import as_chunks

ANSWER_KEYS = ("answer", "response", "actual_output", "result", "output", "content", "text")
CHUNK_KEYS = (
    *("chunks", "source_nodes", "retrieved_contexts", "retrieved_context", "retrieval_context", "contexts"),
    *("context", "source_documents", "documents", "passages", "sources"),
)


def as_reply(value: Any) -> Reply:
    """From a text, `(answer, chunks)`, a dict, an object such as llama-index's Response, or a Reply."""
    if isinstance(value, str):
        return Reply(value)
    if isinstance(value, tuple | list):
        # A list of two texts is likelier to be two chunks than an answer and a chunk.
        if len(value) != 2 or (isinstance(value, list) and isinstance(value[1], str)):
            raise CallFailed(f"it returned a {type(value).__name__} of {len(value)}, and not (answer, chunks)")
        value = {"answer": value[0], "chunks": value[1]}
    answer, chunks = _first(value, ANSWER_KEYS), _first(value, CHUNK_KEYS)
    if answer is None and chunks is None:
        raise CallFailed(f"it returned {'None' if value is None else f'a {type(value).__name__}'}, with no answer")
    try:
        chunks = as_chunks(chunks)
    except (ValueError, TypeError) as error:
        raise CallFailed(f"its chunks can't be read: {error}") from None
    reply = Reply(_text(answer), chunks, _usage(_first(value, ("usage", "usage_metadata"))))
    if isinstance(value, Reply):
        reply.truncated, reply.cited = bool(value.truncated), list(map(str, value.cited))
    return reply


def _first(value: Any, names: tuple[str, ...]) -> Any:
    found = (value.get(name) if isinstance(value, Mapping) else getattr(value, name, None) for name in names)
    return next((part for part in found if part is not None), None)


def _text(answer: Any) -> str | None:
    if answer is None or isinstance(answer, str):
        return answer
    if isinstance(inner := _first(answer, ANSWER_KEYS), str):  # a chat message, or a Response in a pair
        return inner
    if isinstance(answer, BaseModel):  # a query engine's structured output
        return answer.model_dump_json()
    raise CallFailed(f"its answer is of type {type(answer).__name__}, and not text")


def _usage(usage: Any) -> Usage | None:
    if usage is None:
        return None
    try:
        return Usage(
            prompt_tokens=_first(usage, ("prompt_tokens", "input_tokens")) or 0,
            completion_tokens=_first(usage, ("completion_tokens", "output_tokens")) or 0,
            cost=_first(usage, ("cost",)),
        )
    except ValueError:
        raise CallFailed("its usage must give whole numbers of tokens, and a cost that is not negative") from None
