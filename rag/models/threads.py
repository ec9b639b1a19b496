"""Calls that wait on a service, made several at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

In, Out = TypeVar("In"), TypeVar("Out")


def in_threads(call: Callable[[In], Out], inputs: Sequence[In], limit: int, progress: str = "") -> list[Out]:
    """The results in order. An exception stops the calls that have not begun, and is raised."""
    with ThreadPoolExecutor(limit) as pool:
        return list(tqdm(pool.map(call, inputs), total=len(inputs), desc=progress, disable=not progress, delay=1))
