"""The two metrics that compare embeddings."""

import numpy as np

from rag.metrics.score import Score, share
from rag.models.cache import CallCache
from rag.models.encoders import embed

PIECE_WORDS = 300


def _vector(text: str, embedder: str, cache: CallCache) -> np.ndarray:
    """A long text is read whole: the mean of its pieces."""
    words = text.split() or [""]
    pieces = [" ".join(words[start : start + PIECE_WORDS]) for start in range(0, len(words), PIECE_WORDS)]
    mean = embed(embedder, pieces, cache, query=True).mean(axis=0)
    return mean / (mean @ mean) ** 0.5


def similarity(text: str, others: list[str], embedder: str, cache: CallCache) -> Score:
    """The mean cosine between the text and the others. A negative mean counts as 0."""
    vector = _vector(text, embedder, cache)
    mean = share((float(vector @ _vector(other, embedder, cache)) for other in others), "no question was written back")
    return mean if isinstance(mean, str) else max(mean, 0.0)
