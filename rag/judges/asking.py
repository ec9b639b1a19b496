"""Ask an endpoint for JSON of a given shape. Only a readable reply is cached, so a rerun repeats the failed calls."""

import threading
from typing import Any

import json_repair
from pydantic import TypeAdapter, ValidationError

from rag.config import Endpoint
from rag.judges.base import JudgeFailed
from rag.judges.prompts import prompt
from rag.models.cache import CallCache
from rag.models.endpoint import EndpointModel
from rag.records.schema import Usage

ATTEMPTS = 3


class JsonEndpoint:
    """`usage` counts the tokens of every reply, whether or not the cache held it."""

    def __init__(self, settings: Endpoint, cache: CallCache) -> None:
        self.settings, self.cache = settings, cache
        self.model = EndpointModel(settings, cache)
        self.usage = Usage()
        self._counting = threading.Lock()

    def ask(self, text: str, shape: Any) -> Any:
        """The reply as a `shape`. It may be fenced, wrapped in prose or loosely quoted. Raises `JudgeFailed`."""
        adapter: TypeAdapter = TypeAdapter(shape)
        schema = _inlined(adapter.json_schema(mode="serialization"))
        setup = self.settings.identity() | {"max_tokens": self.settings.max_tokens, "schema": schema}
        spent: list[Usage] = []

        def call(_: object) -> list[dict[str, Any]]:
            reply = self._until_readable(text, adapter, schema, spent)
            return [{"text": reply, "usage": sum(spent, Usage()).model_dump()}]

        try:
            [kept] = self.cache.map(setup, [text], call, 1)
            spent = spent or [Usage(**kept["usage"])]
        finally:
            with self._counting:
                self.usage = sum(spent, self.usage)
        return _read(kept["text"], adapter)

    def _until_readable(self, text: str, adapter: TypeAdapter, schema: dict, spent: list[Usage]) -> str:
        messages = [{"role": "user", "content": text}]
        for _ in range(ATTEMPTS):
            # `ask` caches the outcome of all the attempts, so no single one is kept.
            [reply] = self.model.complete([messages], schema=schema, accept=lambda _: False)
            spent.append(Usage(prompt_tokens=reply.prompt_tokens, completion_tokens=reply.completion_tokens))
            if reply.error or reply.truncated:
                raise JudgeFailed(reply.error or "its reply was cut at judge.max_tokens")
            try:
                _read(reply.text, adapter)
            except (ValidationError, ValueError, RecursionError):
                again = prompt("again", schema=schema)
                messages = [*messages, {"role": "assistant", "content": reply.text}, {"role": "user", "content": again}]
            else:
                return reply.text
        raise JudgeFailed(f"none of its {ATTEMPTS} replies was the JSON that was asked for")


def _read(reply: str, adapter: TypeAdapter) -> Any:
    data = json_repair.loads(reply)
    keys = list(adapter.json_schema()["properties"]) if isinstance(data, list) else []
    return adapter.validate_python({keys[0]: data} if keys else data)  # small models give the list without its key


def _inlined(schema: Any, definitions: dict[str, Any] | None = None) -> Any:
    """The schema with each `$ref` written out, since some servers don't follow them."""
    if not isinstance(schema, dict):
        return schema
    definitions = schema.get("$defs", definitions or {})
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in schema.items() if key != "$defs"}
