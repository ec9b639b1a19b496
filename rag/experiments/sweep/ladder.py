"""The sweep behind phase 3: from phase 2's retrieval to its own, a choice at a time."""

from typing import Any

from rag.config import Settings, flatten
from rag.config.sweep import SweepSettings

LADDER = {
    "plain retrieval": (),
    "another embedder": ("retrieval.embedder", "embeddings."),
    "date and title on each chunk": ("chunking.headers",),
    "small chunks, widened": ("chunking.size", "chunking.overlap", "chunking.separator", "retrieval.window"),
    "keyword search": ("retrieval.mode",),
    "routing by date and occasion": ("retrieval.route",),
    "reranker": ("retrieval.reranker", "retrieval.candidates"),
    "number of chunks": ("retrieval.top_k",),
}


def ladder_plan(plain: Settings, tuned: Settings) -> SweepSettings:
    """Each cell has the changes of those before it too."""
    start, goal = flatten(plain.model_dump()), flatten(tuned.model_dump())
    cells = {}
    so_far: dict[str, Any] = {}
    for name, keys in LADDER.items():
        changes = {key: value for key, value in goal.items() if key.startswith(keys) and value != start.get(key)}
        if changes or not keys:
            cells[name] = so_far = so_far | changes
    return SweepSettings(cells=cells, retrieval_only=True, seed=plain.sweep.seed)
