"""The retriever's embedder: a local model, or one behind an endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rag.config import Settings
from rag.config.services import Embeddings
from rag.errors import CallFailed, InputError
from rag.models.cache import CallCache
from rag.models.compatible import connect, rough_tokens
from rag.models.encoders import embed
from rag.models.threads import in_threads
from rag.models.transport import Passing


class Embedder(Protocol):
    def identity(self) -> dict[str, Any]:
        """All that can change a vector besides the text."""

    def embed(self, texts: Sequence[str], query: bool = False, progress: str = "") -> np.ndarray:
        """Unit vectors, one a text."""


@dataclass
class LocalEmbedder:
    name: str
    cache: CallCache
    precision: str

    def identity(self) -> dict[str, Any]:
        return self.cache.identity(self.name, self.precision)

    def embed(self, texts: Sequence[str], query: bool = False, progress: str = "") -> np.ndarray:
        return embed(self.name, texts, self.cache, query, progress, self.precision)


@dataclass
class EndpointEmbedder:
    settings: Embeddings
    cache: CallCache

    def identity(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"base_url", "model", "query_prefix", "passage_prefix"})

    def embed(self, texts: Sequence[str], query: bool = False, progress: str = "") -> np.ndarray:
        """A batch that fails stops the run, since an index with holes would be scored as if whole."""
        settings, size = self.settings, self.settings.batch_size
        connection = connect(settings, "embeddings")
        prefix = settings.query_prefix if query else settings.passage_prefix
        inputs = [prefix + text or " " for text in texts]  # OpenAI refuses an empty text
        if 0 < settings.context_tokens < (longest := max(map(rough_tokens, inputs), default=0)):
            cut = f"a text of about {longest:,} tokens would be cut at {settings.context_tokens:,}. Use smaller chunks."
            connection.warn_once("context", cut)

        def compute(batch: list[str]) -> list[list[float]]:
            return connection.post({"input": batch}, lambda reply: _vectors(reply, len(batch)))

        def cached(start: int) -> list[list[float]]:
            return self.cache.map(self.identity(), inputs[start : start + size], compute, size)

        try:
            batches = in_threads(cached, range(0, len(inputs), size), settings.concurrency, progress)
        except CallFailed as error:
            if query:
                raise
            raise InputError(f"{error}. The vectors so far are kept, and the same command resumes.") from None
        vectors = [vector for batch in batches for vector in batch]
        if len(set(map(len, vectors))) > 1:
            raise InputError(
                f"{settings.base_url}: {settings.model} has changed the length of its vectors. Delete the cache."
            )
        return np.array(vectors)


def _vectors(reply: Any, count: int) -> list[list[float]]:
    try:
        rows = {row.get("index", place): row["embedding"] for place, row in enumerate(reply["data"])}
        vectors = np.array([rows[place] for place in range(max(count, len(reply["data"])))], dtype=float)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise Passing("the reply does not hold one embedding for each text") from None
    if len(vectors) != count or vectors.ndim != 2 or not (np.isfinite(lengths).all() and lengths.all()):
        raise Passing("the reply's embeddings are too many, or zero, or not numbers")
    return (vectors / lengths).round(6).tolist()


def make_embedder(settings: Settings, cache: CallCache) -> Embedder:
    served = settings.embeddings
    if served.base_url:
        return EndpointEmbedder(served.model_copy(update={"model": served.model or settings.retrieval.embedder}), cache)
    if served.model:
        raise InputError("embeddings.model needs embeddings.base_url. A local model goes in retrieval.embedder.")
    return LocalEmbedder(settings.retrieval.embedder, cache, settings.retrieval.precision)
