"""Model calls, kept on disk so that none is paid for twice."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from diskcache import Cache, JSONDisk
from tqdm import tqdm


class CallCache:
    def __init__(self, folder: Path) -> None:
        self._store = Cache(str(folder), disk=JSONDisk, eviction_policy="none")

    def map(
        self,
        setup: dict[str, Any],
        inputs: Sequence[Any],
        compute: Callable[[list[Any]], Sequence[Any]],
        batch_size: int,
        progress: str = "",
    ) -> list[Any]:
        """`compute` over the inputs not seen before, in batches of like length, each saved as it ends.

        `setup` must hold everything besides the input that can change a reply. Inputs and replies are JSON.
        """
        texts = [json.dumps([setup, value], sort_keys=True) for value in inputs]
        keys = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
        replies = {key: self._store.get(key) for key in keys}
        missing = {key: n for n, key in enumerate(keys) if replies[key] is None}
        order = sorted(missing.values(), key=lambda n: len(texts[n]))
        with tqdm(total=len(order), desc=progress, disable=not (progress and order), delay=1, mininterval=2) as bar:
            for start in range(0, len(order), batch_size):
                batch = order[start : start + batch_size]
                computed = compute([inputs[n] for n in batch])
                with self._store.transact():
                    for n, reply in zip(batch, computed, strict=True):
                        self._store[keys[n]] = replies[keys[n]] = reply
                bar.update(len(batch))
        return [replies[key] for key in keys]
