"""A RAG behind an HTTP service, as the `[http]` settings describe it."""

import json
import uuid
from contextlib import suppress
from typing import Any

from rag.errors import CallFailed, InputError
from rag.models.needs import Needs, placeholder_keys
from rag.models.transport import Credentials, RetryableError, Service, Unreadable
from rag.records.schema import Chunk
from rag.systems.outside import OutsideSystem, Reply
from rag.systems.replies import as_reply
from rag.systems.templates import environment, filled, follow, held, places
from rag.tabular.chunks import as_chunks

BODY = {"question": "{question}"}


class HttpSystem(OutsideSystem):
    """With `search_url`, the chunks come from there and the answer from `url`."""

    @property
    def name(self) -> str:
        return f"http: {(self.settings.http.url or self.settings.http.search_url).partition('?')[0]}"

    def needs(self) -> Needs:
        http = self.settings.http
        return Needs(settings={"http.url": http.url or http.search_url}, keys=placeholder_keys(http, "http"))

    def prepare(self) -> None:
        http = self.settings.http
        if not (http.url or http.search_url):
            raise InputError("An HTTP system needs http.url, such as http://localhost:8000/chat-with-context.")
        self.top_k = self.settings.retrieval.top_k
        plain = {} if "question" in places(http.params) else BODY
        self.body, self.search_body = http.body or plain, http.search_body or plain
        for name, body in (("body", self.body), ("search_body", self.search_body)):
            if "question" not in places([body, http.params]):
                raise InputError(f'http.{name} has no "{{question}}", so the service would never see the question.')
        if places(self.body) & {"chunks", "context"} and not http.search_url:
            raise InputError('"{chunks}" and "{context}" in http.body are the results of http.search_url. Set that.')
        self.secrets = environment([http.headers, http.params, http.body, http.search_body], "[http]")
        variables = " or ".join(name[2:-1] for name in self.secrets) or "http.headers"
        headers = filled(http.headers, self.secrets)
        self.credentials = Credentials(headers, list(self.secrets.values()), variables)
        self.chat, self.search = (Service(url, http.timeout, http.attempts) for url in (http.url, http.search_url))

    def ask(self, question: str, retrieval_only: bool = False) -> Reply:
        http, chunks = self.settings.http, None
        if not (http.url or retrieval_only):
            raise InputError("There is no http.url to answer. With http.search_url alone, use --retrieval-only.")
        values = self.secrets | {"question": question, "session": uuid.uuid4().hex, "top_k": self.top_k}
        if http.search_url:
            parts = self._parts(http.search_method, self.search_body, values)
            rows, chunks = self.search.call(http.search_method, self.credentials, self._chunks, **parts)
            if retrieval_only:
                return Reply(chunks=chunks)
            values |= {"chunks": rows or [], "context": "\n\n".join(chunk.headed for chunk in chunks or [])}

        def read(data: Any) -> Reply:
            reply = Reply() if retrieval_only else self._answer(data)
            reply.chunks = chunks if http.search_url else self._chunks(data)[1]
            return reply

        return self.chat.call(http.method, self.credentials, read, **self._parts(http.method, self.body, values))

    def _parts(self, method: str, template: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
        body, params = filled(template, values), filled(self.settings.http.params, values)
        if method == "GET":
            body, params = None, params | body
        flat = {name: value if isinstance(value, str) else json.dumps(value) for name, value in params.items()}
        return {"json": body, "params": flat or None}

    def _answer(self, data: Any) -> Reply:
        answer = follow(data, self.settings.http.answer, "http.answer") if data else None
        if isinstance(answer, dict | list):
            raise Unreadable(f"http.answer is {self.settings.http.answer}, which is not text. {held(data)}")
        if answer is None or not str(answer).strip():
            raise RetryableError("the answer is empty")
        reply = Reply(str(answer))
        with suppress(CallFailed):  # few services count tokens
            reply.usage = as_reply({"answer": "", "usage": follow(data, self.settings.http.usage, "http.usage")}).usage
        if isinstance(data, dict):
            reply.truncated = data.get("truncated") is True
            reply.cited = (
                [name for name in data["cited"] if isinstance(name, str)] if isinstance(data.get("cited"), list) else []
            )
        return reply

    def _chunks(self, data: Any) -> tuple[Any, list[Chunk] | None]:
        """As the service gave them, and as ours."""
        if not self.settings.http.chunks:
            return None, None
        if data in (None, {}):
            raise RetryableError("the reply is empty")
        try:
            rows = follow(data, self.settings.http.chunks, "http.chunks")
        except Unreadable as error:
            raise Unreadable(f'{error}. If it gives no chunks, set http.chunks to ""') from None
        try:
            return rows, as_chunks(self._mapped(rows))
        except ValueError as error:
            raise Unreadable(f"{error}, or set http.chunk_text. {held(rows)}") from None

    def _mapped(self, row: Any) -> Any:
        """The chunks, with the fields that the settings name under our names."""
        if isinstance(row, list):
            return [self._mapped(inner) for inner in row]
        paths = {name: getattr(self.settings.http, f"chunk_{name}") for name in ("text", "document", "score")}
        fields = {
            name: follow(row, path, f"http.chunk_{name}", "a chunk") for name, path in paths.items() if path and row
        }
        if not isinstance(fields.get("text", ""), str):
            raise Unreadable(f"http.chunk_text is {paths['text']}, which is not text. {held(row)}")
        if not fields or not isinstance(row, dict):
            return fields or row
        # Another service's offsets count in its own reading of a file.
        return row | {"start": None, "end": None} | fields
