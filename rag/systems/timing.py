"""The seconds that calls took when they were really made, whether or not a cache answers them now."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rag.models.cache import CallCache


@dataclass
class TimedCache:
    """Stands in for the cache, keeps each reply's seconds beside it, and adds up those of the replies it gives."""

    cache: CallCache
    seconds: float = 0.0

    def map(
        self,
        setup: dict[str, Any],
        inputs: Sequence[Any],
        compute: Callable[[list[Any]], Sequence[Any]],
        batch_size: int,
        progress: str = "",
    ) -> list[Any]:
        def timed(batch: list[Any]) -> list[Any]:
            started = time.perf_counter()
            replies = compute(batch)
            each = (time.perf_counter() - started) / len(batch)
            # A caller with the plain cache should not have to pay for the same calls again.
            self.cache.map(setup, batch, lambda new: [replies[batch.index(value)] for value in new], len(batch))
            return [[reply, each] for reply in replies]

        pairs = self.cache.map(setup | {"timed": True}, inputs, timed, batch_size, progress)
        self.seconds += sum(seconds for _, seconds in pairs)
        return [reply for reply, _ in pairs]
