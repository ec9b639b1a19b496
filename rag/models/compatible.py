"""What chat and embedding models behind an OpenAI-compatible server share."""

import logging
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from rag.config.services import ModelServer
from rag.models.keys import read_key
from rag.models.transport import Credentials, Result, Service

_connections: dict[tuple[str, str], "Connection"] = {}


class Connection:
    """What has been learnt of one model on one server. Its users share it, and with it the limit on calls."""

    def __init__(self, settings: ModelServer, route: str) -> None:
        self.settings = settings.model_copy()
        missing = f"there is no such endpoint, or no model {settings.model}. Most base addresses end in /v1"
        self.service = Service(f"{settings.base_url.rstrip('/')}/{route}", settings.timeout, settings.attempts, missing)
        self.ollama = urlsplit(settings.base_url).port == 11434
        self.refused: set[str] = set()
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self._warned: dict[str, object] = {}

    def post(self, body: dict[str, Any], read: Callable[[Any], Result]) -> Result:
        key = read_key(self.settings.api_key_env)
        credentials = Credentials({"Authorization": f"Bearer {key}"} if key else {}, [key], self.settings.api_key_env)
        with self._slots:
            return self.service.call("POST", credentials, read, json={"model": self.settings.model} | body)

    def warn_once(self, topic: str, message: str) -> None:
        mine = object()
        if self._warned.setdefault(topic, mine) is mine:
            logging.getLogger("rag").warning("%s at %s: %s", self.settings.model, self.settings.base_url, message)


def connect(settings: ModelServer, route: str) -> Connection:
    return _connections.setdefault((settings.model_dump_json(), route), Connection(settings, route))


def rough_tokens(text: str) -> int:
    """About four bytes of UTF-8 make a token in English, and somewhat fewer in other scripts."""
    return len(" ".join(text.split()).encode(errors="replace")) // 4
