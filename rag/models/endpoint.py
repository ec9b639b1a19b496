"""A language model behind an OpenAI-compatible endpoint."""

import os
import time
from dataclasses import asdict, dataclass
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt
from tqdm import tqdm

from rag.config import Endpoint
from rag.errors import CallFailed, InputError
from rag.models.cache import CallCache
from rag.models.language import Completion, Messages

ATTEMPTS = 4
FIRST_WAIT = 0.5
LONGEST_WAIT = 60


class WorthRetrying(CallFailed):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.retry_after = int(retry_after) if retry_after.isdecimal() else None


def _wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
    return FIRST_WAIT * 2 ** (state.attempt_number - 1) if asked is None else min(asked, LONGEST_WAIT)


@dataclass
class EndpointModel:
    settings: Endpoint
    cache: CallCache
    limit_field: str = "max_tokens"  # Ollama reads only this one, and OpenAI's newer models refuse it

    def complete(
        self, prompts: list[Messages], progress: str = "", repeat: int = 0, schema: dict | None = None
    ) -> list[Completion]:
        """A failed call is returned as an error and not cached. `schema` asks for JSON of that shape."""
        setup = self.settings.model_dump(include={"base_url", "model", "max_tokens"}) | {"schema": schema}
        retrying = Retrying(
            retry=retry_if_exception_type(WorthRetrying), stop=stop_after_attempt(ATTEMPTS), wait=_wait, reraise=True
        )
        key = os.environ.get(self.settings.api_key_env, "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        completions = []
        with httpx.Client(base_url=self.settings.base_url, headers=headers, timeout=self.settings.timeout) as client:
            for prompt in tqdm(prompts, desc=progress, disable=not progress, delay=1):
                try:
                    [reply] = self.cache.map(
                        setup, [prompt], lambda one: [retrying(self._post, client, *one, schema)], 1
                    )
                    completions.append(Completion(**reply))
                except CallFailed as error:
                    completions.append(Completion(error=f"{self.settings.base_url}: {error}"))
        return completions

    def _post(self, client: httpx.Client, messages: Messages, schema: dict | None) -> dict[str, Any]:
        settings = self.settings
        body = {"model": settings.model, "messages": messages, "temperature": 0, self.limit_field: settings.max_tokens}
        if schema:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        started = time.perf_counter()
        try:
            response = client.post("chat/completions", json=body)
        except httpx.ConnectError:
            raise InputError(f"{settings.base_url}: nothing answers there. Is the server running?") from None
        except httpx.HTTPError as error:
            raise WorthRetrying(f"no reply ({type(error).__name__})") from None
        # A reply's body can quote the key, so no message repeats it.
        status = response.status_code
        if status in (401, 403):
            raise InputError(f"{settings.base_url} refused the key in {settings.api_key_env} (HTTP {status}).")
        if status == 404:
            raise InputError(f"{settings.base_url} has no chat endpoint or no model {settings.model} (HTTP 404).")
        if status == 400 and self.limit_field == "max_tokens" and "max_completion_tokens" in response.text:
            self.limit_field = "max_completion_tokens"
            raise WorthRetrying("HTTP 400", "0")
        if status in (408, 429) or status >= 500:
            raise WorthRetrying(f"HTTP {status}", response.headers.get("Retry-After", ""))
        if not response.is_success:
            raise CallFailed(f"HTTP {status}")
        try:
            reply = response.json()
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            text = choice["message"]["content"].strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise WorthRetrying("the reply is not a chat completion") from None
        if not text:
            raise WorthRetrying("the reply is empty")
        tokens = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        return asdict(Completion(text, *tokens, time.perf_counter() - started, choice.get("finish_reason") == "length"))
