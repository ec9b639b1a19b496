"""The retriever's embedder: a local model, or one behind an endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rag.config import Settings
from rag.models import hub
from rag.models.cache import CallCache
from rag.models.encoders import embed


class Embedder(Protocol):
    def identity(self) -> dict[str, Any]:
        """All that can change a vector besides the text."""

    def embed(self, texts: Sequence[str], query: bool = False, progress: str = "") -> np.ndarray:
        """Unit vectors, one a text."""


@dataclass
class LocalEmbedder:
    name: str
    cache: CallCache

    def identity(self) -> dict[str, Any]:
        return hub.identity(self.name)

    def embed(self, texts: Sequence[str], query: bool = False, progress: str = "") -> np.ndarray:
        return embed(self.name, texts, self.cache, query, progress)


def make_embedder(settings: Settings, cache: CallCache) -> Embedder:
    return LocalEmbedder(settings.retrieval.embedder, cache)
