"""How every service is called: which faults are tried again, which fail one call, and which stop the run."""

import json
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from rag.errors import CallFailed, InputError
from rag.models.exchange import Received, exchange
from rag.models.keys import quotable, scrubbed

Result = TypeVar("Result")
FIRST_WAIT = 0.5
LONGEST_WAIT = 120
DEAD_AFTER = 8  # calls in a row that found no server


class Passing(CallFailed):
    """A fault that the next try may not meet. `tries` is a limit of its own, for one that is slow to show."""

    def __init__(self, cause: str, wait: float | None = None, tries: int | None = None) -> None:
        super().__init__(cause)
        self.wait, self.tries = wait, tries


class Unreadable(Passing):
    """A reply of another shape than the settings say."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, tries=2)


class Rejected(CallFailed):
    """The server will not take this request."""


@dataclass
class Credentials:
    """`variables` says where the `keys` came from, for the message when they are refused."""

    headers: dict[str, str] = field(default_factory=dict, repr=False)
    keys: list[str] = field(default_factory=list, repr=False)
    variables: str = ""


@dataclass
class Service:
    """One address. Until it has answered once, a fault that wrong settings would explain stops the run."""

    url: str
    timeout: float
    attempts: int
    not_found: str = "there is nothing at this address"
    answered: bool = False
    _unreached: int = 0
    _resume_at: float = 0.0
    _latest: threading.local = field(default_factory=threading.local)

    @property
    def seconds(self) -> float:
        """How long this thread's last request took, without the waits before it."""
        return self._latest.seconds

    def call(self, method: str, credentials: Credentials, read: Callable[[Any], Result], **parts: Any) -> Result:
        """`read` of the JSON reply. `parts` are httpx's `json`, `params` or `files`."""
        headers = httpx.Headers({"Accept": "application/json", "User-Agent": "rag-logbook"})
        headers.update(credentials.headers)
        retrying = Retrying(retry=retry_if_exception_type(Passing), stop=self._enough, wait=_wait, reraise=True)
        try:
            result = retrying(
                lambda: read(self._once(httpx.Request(method, self.url, headers=headers, **parts), credentials))
            )
        except CallFailed as error:
            if isinstance(error, Unreadable) and not self.answered:
                raise InputError(f"{self.url}: {error}.") from None
            self._unreached += isinstance(error.__context__, httpx.ConnectError)
            raise (Rejected if isinstance(error, Rejected) else CallFailed)(f"{self.url}: {error}") from None
        except (httpx.InvalidURL, UnicodeError, ValueError) as error:
            raise CallFailed(f"{self.url}: the request can't be made ({type(error).__name__})") from None
        self.answered = True
        return result

    def _enough(self, state: RetryCallState) -> bool:
        tries = min(self.attempts, _fault(state).tries or self.attempts)
        return state.attempt_number >= tries or self._unreached >= DEAD_AFTER

    def _pause(self) -> None:
        """A wait that the server asked of one thread holds for all."""
        time.sleep(max(self._resume_at - time.monotonic(), 0))

    def _once(self, request: httpx.Request, credentials: Credentials) -> Any:
        self._pause()
        started = time.perf_counter()
        try:
            received = exchange(request, self.timeout)
        except httpx.ConnectError as error:
            if self.answered:
                raise Passing("the server has stopped answering") from None
            if _is_tls(error):
                raise InputError(
                    f"{self.url}: no secure connection. Is it https, and its certificate trusted?"
                ) from None
            raise InputError(f"{self.url}: nothing answers there. Is the server running?") from None
        except httpx.TimeoutException:
            raise Passing(f"timed out, with no whole reply in {self.timeout:g} s", tries=2) from None
        except httpx.HTTPError as error:
            raise Passing(f"the connection was dropped before the reply was whole ({type(error).__name__})") from None
        self._unreached, self._latest.seconds = 0, time.perf_counter() - started
        if not 200 <= received.status < 300:
            raise self._refusal(received, credentials)
        if not received.body.strip():
            raise Passing("the reply is empty")
        try:
            reply = scrubbed(json.loads(received.body), credentials.keys)
        except (ValueError, RecursionError):
            raise Passing("the reply is cut short or is not JSON") from None
        if isinstance(reply, dict) and reply.get("error"):
            raise Passing(f"the reply is an error{_complaint(received, credentials)}")
        return reply

    def _refusal(self, received: Received, credentials: Credentials) -> Exception:
        status, wait = received.status, received.retry_after
        if status in (401, 407) or (status == 403 and not self.answered):
            if any(credentials.keys):
                return InputError(f"{self.url} refused the key in {credentials.variables} (HTTP {status}).")
            return InputError(
                f"{self.url} refused the key, as none was sent (HTTP {status}). Set {credentials.variables}."
            )
        cause = f"HTTP {status}{_complaint(received, credentials) if status != 403 else ''}"
        if status == 402 or (status == 429 and b"insufficient_quota" in received.body):
            return InputError(f"{self.url}: the account has no credit left (HTTP {status}).")
        if status in (408, 425, 429) or status >= 500:
            if wait and wait > LONGEST_WAIT:
                return CallFailed(f"HTTP {status}, and it asks for a wait of more than {LONGEST_WAIT} s")
            self._resume_at = max(self._resume_at, time.monotonic() + (wait or 0))
            return Passing(cause, wait)
        if status < 400:
            cause = f"it redirects elsewhere, where no key may follow. Give the final address (HTTP {status})"
        elif status in (404, 405):
            cause = f"{self.not_found if status == 404 else 'it takes another method'} ({cause})"
        else:
            return Rejected(cause)
        return CallFailed(cause) if self.answered else InputError(f"{self.url}: {cause}.")


def _fault(state: RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _wait(state: RetryCallState) -> float:
    asked = _fault(state).wait
    return min(FIRST_WAIT * 2 ** (state.attempt_number - 1), 30) if asked is None else asked


def _is_tls(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, ssl.SSLError) or _is_tls(error.__cause__ or error.__context__))


def _complaint(received: Received, credentials: Credentials) -> str:
    """The server's own words, from where OpenAI, Ollama, FastAPI and Langflow put them."""
    said: Any = received.body[:100_000].decode(errors="replace")
    try:
        for _ in range(6):
            if isinstance(said, str) and said.startswith("{"):
                said = json.loads(said)
            elif isinstance(said, list) and said:
                said = said[0]
            elif isinstance(said, dict) and "msg" in said:
                said = f"{said['msg']}: {said.get('loc', '')}"
            elif isinstance(said, dict):
                said = said.get("error") or said.get("detail") or said.get("message")
    except (ValueError, RecursionError):
        return ""
    worded = isinstance(said, str) and said.strip() and not said.lstrip().startswith("<")
    return f": {quotable(said, credentials.keys)}" if worded else ""
