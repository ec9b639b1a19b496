"""Calls that wait on a service, made several at a time."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

In = TypeVar("In")
Out = TypeVar("Out")
POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not end a wait that has no time limit


def in_threads(call: Callable[[In], Out], inputs: Sequence[In], limit: int, progress: str = "") -> list[Out]:
    """The results in order. An exception or Ctrl-C is raised at once, and no further call begins.

    A ThreadPoolExecutor would not do, since it waits for a call that hangs, even at exit.
    """
    shown = {"total": len(inputs), "desc": progress, "disable": not progress, "delay": 1}
    if limit == 1 or len(inputs) <= 1:
        return [call(value) for value in tqdm(inputs, **shown)]
    waiting, stop = enumerate(inputs), threading.Event()
    turn = threading.Lock()
    finished: queue.SimpleQueue[tuple[int, Any, BaseException | None]] = queue.SimpleQueue()

    def work() -> None:
        while not stop.is_set():
            with turn:
                job = next(waiting, None)
            if job is None:
                return
            try:
                finished.put((job[0], call(job[1]), None))
            except BaseException as error:
                stop.set()
                finished.put((job[0], None, error))

    results: dict[int, Out] = {}
    try:
        for _ in range(min(limit, len(inputs))):
            threading.Thread(target=work, daemon=True).start()
        with tqdm(**shown) as bar:
            while len(results) < len(inputs):
                try:
                    number, result, error = finished.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                if error:
                    raise error
                results[number] = result
                bar.update()
    finally:
        stop.set()
    return [results[number] for number in range(len(inputs))]
