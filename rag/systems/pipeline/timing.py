"""The seconds that calls took when they were really made, whether or not a cache answers them now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from rag.models.cache import CallCache
from rag.models.cluster import Compute


@dataclass
class TimedCache:
    """Stands in for the cache, keeps each reply's seconds beside it, and adds up those of the replies it gives."""

    cache: CallCache
    seconds: float = 0.0

    def identity(self, name: str, precision: str = "float32") -> dict[str, str]:
        return self.cache.identity(name, precision)

    def map(
        self, setup: dict[str, Any], inputs: Sequence[Any], compute: Compute, *options: Any, portable: bool = False
    ) -> list[Any]:
        pairs = self.cache.map(setup | {"timed": True}, inputs, partial(_timed, compute), *options, portable=portable)
        self.seconds += sum(seconds for _, seconds in pairs)
        replies = [reply for reply, _ in pairs]
        # A caller with the plain cache should not have to pay for the same calls again.
        self.cache.map(setup, inputs, lambda new: [replies[inputs.index(value)] for value in new], len(inputs) or 1)
        return replies


def _timed(compute: Compute, batch: list[Any]) -> list[Any]:
    started = time.perf_counter()
    replies = compute(batch)
    each = (time.perf_counter() - started) / len(batch)
    return [[reply, each] for reply in replies]
