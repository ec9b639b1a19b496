"""Our own pipeline as an HTTP service on loopback: the worked example of an outside system."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, ValidationError

from rag.errors import CallFailed, InputError
from rag.records.schema import Item

if TYPE_CHECKING:
    from rag.systems.pipeline.system import Pipeline

SEARCH, CHAT = "/vector-search", "/chat-with-context"
MAX_BYTES = 100_000
log = logging.getLogger("rag")


class Query(BaseModel):
    question: str = Field(pattern=r"\S", max_length=10_000)


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = 30  # for a client that stops sending

    def do_POST(self) -> None:
        length, path = self.headers.get("Content-Length", ""), self.path.partition("?")[0].rstrip("/")
        if not length.isdecimal() or len(length) > 18:
            return self.send_error(411, "Send a JSON body, with its Content-Length.")
        # Read first, since closing on an unread body resets the connection and loses the reply.
        body = self.rfile.read(min(int(length), 100 * MAX_BYTES))
        # A web page can reach loopback under a name of its own, and must not read the corpus that way.
        if self.headers.get("Host", "localhost").partition(":")[0].lower() not in ("127.0.0.1", "localhost"):
            return self.send_error(403, "Address this server as 127.0.0.1 or localhost.")
        if path not in (SEARCH, CHAT):
            return self.send_error(404, f"The endpoints are {SEARCH} and {CHAT}.")
        if int(length) > MAX_BYTES:
            return self.send_error(413, f"A request has at most {MAX_BYTES:,} bytes.")
        try:
            question = Query.model_validate_json(body).question
        except ValidationError:
            return self.send_error(400, 'Send JSON such as {"question": "…"}, with a text of 1 to 10,000 characters.')
        try:
            item = self.server.answer(question, generate=path == CHAT)
        except (InputError, CallFailed) as error:
            return self.send_error(422 if isinstance(error, InputError) else 502, str(error))
        except Exception as error:
            log.exception("The pipeline failed.")
            return self.send_error(500, f"The pipeline failed ({type(error).__name__}).")
        if item.error:
            return self.send_error(502, item.error)
        fields = {"chunks"} if path == SEARCH else {"answer", "chunks", "cited", "truncated", "usage"}
        self._send(200, item.model_dump(mode="json", include=fields))

    def do_GET(self) -> None:
        if self.path == "/":
            return self._send(200, {"post": [SEARCH, CHAT], "body": {"question": "…"}})
        known = self.path.partition("?")[0].rstrip("/") in (SEARCH, CHAT)
        self.send_error(405 if known else 404, f"POST a question to {SEARCH} or {CHAT}.")

    def do_PUT(self) -> None:
        self.send_error(405, f"POST a question to {SEARCH} or {CHAT}.")

    do_DELETE = do_PATCH = do_HEAD = do_OPTIONS = do_PUT

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._send(code, {"error": message})

    def _send(self, status: int, reply: dict[str, Any]) -> None:
        body = json.dumps(reply).encode()
        with suppress(OSError):  # the client gave up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            if status == 405:
                self.send_header("Allow", "POST")
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, pipeline: "Pipeline", port: int) -> None:
        self.pipeline, self._turn = pipeline, threading.Lock()
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise InputError(f"Port {port} can't be used: {error.strerror}. Name another with --port.") from None

    def answer(self, question: str, generate: bool) -> Item:
        """Local models take one question at a time. An endpoint has a limit of its own."""
        item = Item(id="question", question=question)
        settings = self.pipeline.settings
        local = not settings.generator.base_url or bool(settings.abstention.reader)
        with self._turn:
            self.pipeline.retrieve([item])
            if generate and local:
                self.pipeline.generate([item])
        if generate and not local:
            self.pipeline.generate([item])
        return item


@contextmanager
def serving(pipeline: "Pipeline", port: int) -> Iterator[str]:
    """The address, once the index is built. Port 0 takes any free one."""
    with Server(pipeline, port) as server:
        if pipeline.corpus.documents:
            _ = pipeline.retriever
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
