"""A language model behind an OpenAI-compatible endpoint."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from rag.config import Endpoint
from rag.errors import CallFailed
from rag.models.cache import CallCache
from rag.models.compatible import Connection, connect, rough_tokens
from rag.models.language import Completion, Messages
from rag.models.threads import in_threads
from rag.models.transport import Passing, Rejected

OLLAMA_CONTEXT = 4096
# The field that a newer model refuses, and the word by which its complaint is known.
REFUSALS = {"max_tokens": "max_completion_tokens", "temperature": "temperature"}


@dataclass
class EndpointModel:
    settings: Endpoint
    cache: CallCache

    def complete(
        self, prompts: list[Messages], progress: str = "", repeat: int = 0, schema: dict | None = None
    ) -> list[Completion]:
        """A failed call is returned as an error and not cached. `schema` asks for JSON of that shape."""
        connection = connect(self.settings, "chat/completions")
        # Ollama samples at 1 unless told, so the temperature is always sent.
        options = {"max_tokens": self.settings.max_tokens, "temperature": getattr(self.settings, "temperature", 0)}
        if schema:
            options["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        setup = self.settings.model_dump(include={"base_url", "model"}) | options | {"repeat": repeat}

        def answer(prompt: Messages) -> Completion:
            length = sum(rough_tokens(message["content"]) for message in prompt)
            self._warn_if_cut(connection, length)
            try:
                [reply] = self.cache.map(setup, [prompt], lambda _: [asdict(_chat(connection, prompt, options))], 1)
            except CallFailed as error:
                return Completion(error=str(error))
            self._warn_if_cut(connection, length, reply["prompt_tokens"])
            return Completion(**reply)

        distinct = {json.dumps(prompt): prompt for prompt in prompts}
        at_once = max(min(self.settings.concurrency, len(distinct)), 1)
        answers = dict(zip(distinct, in_threads(answer, list(distinct.values()), at_once, progress), strict=True))
        return [answers[json.dumps(prompt)] for prompt in prompts]

    def _warn_if_cut(self, connection: Connection, length: int, read: int = 0) -> None:
        context = self.settings.context_tokens
        about = f"a prompt of about {length:,} tokens"
        if context and length + self.settings.max_tokens > context:
            room = f"with max_tokens {self.settings.max_tokens:,} would be cut by a context of {context:,}"
            connection.warn_once("context", f"{about} {room}. Use fewer or smaller chunks.")
        elif not context and connection.ollama and length > OLLAMA_CONTEXT * 0.9:
            mend = "Start it with a larger OLLAMA_CONTEXT_LENGTH, and set context_tokens to match."
            connection.warn_once("context", f"{about} may be cut: Ollama reads {OLLAMA_CONTEXT:,} by default. {mend}")
        if length > 400 and 0 < read < length * 0.6:
            mend = "Give the server a larger context, or use fewer or smaller chunks."
            connection.warn_once("read", f"it read only {read:,} of {about}, which was probably cut. {mend}")


def _chat(connection: Connection, prompt: Messages, options: dict[str, Any]) -> Completion:
    def read(reply: Any) -> Completion:
        connection.ollama |= isinstance(reply, dict) and reply.get("system_fingerprint") == "fp_ollama"
        return replace(_completion(reply), seconds=connection.service.seconds)

    refused = set(connection.refused)
    body = {"messages": prompt} | {name: value for name, value in options.items() if name not in refused}
    if "max_tokens" in refused:  # not sent at first, since Ollama ignores it
        body["max_completion_tokens"] = options["max_tokens"]
    try:
        return connection.post(body, read)
    except Rejected as error:
        named = {name for name, word in REFUSALS.items() if word in str(error)} - refused
        if not named:
            raise
        if "temperature" in named:
            connection.warn_once(
                "temperature", f"it refuses a temperature of {options['temperature']:g}, and uses its own."
            )
        connection.refused |= named
        return _chat(connection, prompt, options)


def _completion(reply: Any) -> Completion:
    try:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        text = choice["message"].get("content") or choice["message"].get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        text = text.strip()
        tokens = [max(int(usage.get(name) or 0), 0) for name in ("prompt_tokens", "completion_tokens")]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise Passing("the reply is not a chat completion") from None
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    reason = choice.get("finish_reason")
    if not text and reason == "length":
        raise CallFailed("the model used up max_tokens before it began its answer. Raise that setting")
    if not text and reason == "content_filter":
        raise CallFailed("the server's content filter withheld the reply")
    if not text:
        raise Passing("the reply is empty")
    return Completion(text, tokens[0], tokens[1], truncated=reason == "length")
