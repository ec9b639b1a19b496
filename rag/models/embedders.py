"""The retriever's embedder: a local model, or one behind an endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rag.config import Settings
from rag.errors import InputError
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.models.endpoint import EndpointEmbedder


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
    query_prefix: str = ""
    passage_prefix: str = ""

    def identity(self) -> dict[str, Any]:
        return self.cache.identity(self.name, self.precision) | {"passage_prefix": self.passage_prefix}

    def embed(self, texts: Sequence[str], query: bool = False, progress: str = "") -> np.ndarray:
        prefix = self.query_prefix if query else self.passage_prefix
        return embed(self.name, texts, self.cache, query, progress, self.precision, prefix)


def make_embedder(settings: Settings, cache: CallCache) -> Embedder:
    served = settings.embeddings
    if served.base_url:
        return EndpointEmbedder(served.model_copy(update={"model": served.model or settings.retrieval.embedder}), cache)
    if served.model:
        raise InputError("embeddings.model needs embeddings.base_url. A local model goes in retrieval.embedder.")
    local = settings.retrieval
    return LocalEmbedder(local.embedder, cache, local.precision, served.query_prefix, served.passage_prefix)
