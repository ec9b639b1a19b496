"""A Python function or a llama-index query engine as the system under test."""

import asyncio
import inspect
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from typing import Any

from rag.errors import CallFailed, InputError
from rag.models.threads import POLL_SECONDS
from rag.systems.outside import Reply
from rag.systems.replies import as_reply
from rag.systems.tokens import counted, listening

SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
SECRET_TEXT = re.compile(r"\bsk-[\w*-]+|(?<=Bearer )\S+|(?<=://)[^/\s]+(?=@)|(?<=key=)[^&\s]+|(?<=token=)[^&\s]+")


class PythonSystem:
    """With a `timeout` of 0 there is no limit, and a plain function runs in the thread that asks."""

    def __init__(self, target: Any, timeout: float) -> None:
        self.target, self.timeout = target, timeout
        self.call: Callable[[str], Any] = getattr(target, "query", target)

    def prepare(self) -> None:
        if not callable(self.call) or inspect.isclass(self.target):
            what = "a class" if inspect.isclass(self.target) else f"of type {type(self.target).__name__}"
            raise InputError(f"The system is {what}. Give a function of one question, or a llama-index query engine.")
        try:
            inspect.signature(self.call).bind("question")
        except TypeError as error:
            raise InputError(f"The system must take the question as its one argument: {error}.") from None
        except ValueError:  # a compiled function may have no signature
            return

    def ask(self, question: str, retrieval_only: bool = False) -> Reply:
        outcome: Future[Reply] = Future()
        awaited: list[Future] = []

        def work() -> None:
            try:
                with listening() as heard:
                    reply = self._reply(question, retrieval_only, awaited)
                reply.usage = reply.usage or counted(heard)
                outcome.set_result(reply)
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                outcome.set_exception(_explained(error))
            except KeyboardInterrupt as interrupt:
                outcome.set_exception(interrupt)

        if not self.timeout:
            work()
        else:
            threading.Thread(target=work, daemon=True).start()
            deadline = time.monotonic() + self.timeout
            while not outcome.done() and (left := deadline - time.monotonic()) > 0:
                wait([outcome], min(left, POLL_SECONDS))
            if not outcome.done():
                if awaited:
                    awaited[-1].cancel()
                    _replace_blocked_loop()
                raise CallFailed(f"no reply in {self.timeout:g} s (system.timeout)")
        return outcome.result()

    def _reply(self, question: str, retrieval_only: bool, awaited: list[Future]) -> Reply:
        def settled(value: Any) -> Any:
            if not inspect.isawaitable(value):
                return value
            awaited.append(asyncio.run_coroutine_threadsafe(_awaiting(value), _loop()))
            value, error = awaited[-1].result()
            if error:
                raise error
            return value

        if retrieval_only and hasattr(self.target, "retriever"):
            return as_reply({"chunks": self.target.retriever.retrieve(question)})
        value = settled(self.call(question))
        return as_reply(settled(value.get_response()) if hasattr(value, "get_response") else value)


async def _awaiting(value: Any) -> tuple[Any, BaseException | None]:
    try:
        return await value, None
    except (SystemExit, KeyboardInterrupt) as error:  # either would end the loop for all the questions
        return None, error


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since an async client is bound to its first loop. Not Jupyter's, which waits for the run."""
    with _starting:
        return _started_loop()


def _replace_blocked_loop() -> None:
    alive = threading.Event()
    _loop().call_soon_threadsafe(alive.set)
    if not alive.wait(1):
        _started_loop.cache_clear()


def _explained(error: BaseException) -> Exception:
    if isinstance(error, InputError):
        return error
    if any(getattr(part, "status_code", None) == 401 for part in (error, getattr(error, "response", None))):
        return InputError(f"The system's key was refused ({type(error).__name__}, HTTP 401).")
    return CallFailed(described(error))


def described(error: BaseException) -> str:
    """One line that may be recorded: an exception's text can quote a key."""
    text = str(error)
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), "***")
    text = " ".join(SECRET_TEXT.sub("***", text).split())[:300]
    return text if isinstance(error, CallFailed) else f"{type(error).__name__}: {text}".removesuffix(": ")
