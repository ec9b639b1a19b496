"""Search by meaning: one embedder's vectors for one set of chunks, in whichever store the settings name."""

import math
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilters, VectorStoreQuery

from rag.config.pipeline import Store
from rag.errors import InputError
from rag.models.embedders import Embedder
from rag.systems.pipeline import stores


class VectorIndex:
    """`name` must stand for the nodes and the embedder. Vectors come through the call cache, so a text is embedded
    once, whichever collections it is in."""

    def __init__(self, name: str, nodes: list[TextNode], embedder: Embedder, store: Store, folder: Path) -> None:
        self.name, self.nodes, self.embedder, self.store, self.folder = name, nodes, embedder, store, folder
        self._turn = threading.Lock()
        self._close: Any = lambda: None
        self._open()

    def nearest(self, vector: list[float], depth: int, filters: MetadataFilters | None) -> list[tuple[str, float]]:
        """Ids and scores. The score is exp(cosine - 1), as llama-index gives it for Chroma."""
        query = VectorStoreQuery(query_embedding=vector, similarity_top_k=depth, filters=filters)
        with self._turn:
            if self.store.kind == "memory":
                found = self.vectors.query(query)
                return [(name, math.exp(score - 1)) for name, score in zip(found.ids, found.similarities, strict=True)]
            if time.time() - self._opened > stores.RENEW:
                self._open()
            try:
                return self._ask_chroma(query)
            except InputError:  # the collection may have been deleted, or the server started afresh
                self._open()
                return self._ask_chroma(query)

    def _ask_chroma(self, query: VectorStoreQuery) -> list[tuple[str, float]]:
        """Past llama-index's wrapper, which would fetch and parse each hit's text and so double the time."""
        where = {each.key: {"$in": each.value} for each in query.filters.filters} if query.filters else None
        with stores.named_faults(self.store, self.folder):
            found = self.vectors.client.query(
                query.query_embedding, n_results=query.similarity_top_k, where=where, include=["distances"]
            )
        return [(name, math.exp(-gap)) for name, gap in zip(found["ids"][0], found["distances"][0], strict=True)]

    def _open(self) -> None:
        if self.store.kind == "memory":
            self.vectors = stores.in_memory(self._missing)
            return
        self._close()
        with stores.named_faults(self.store, self.folder):
            open_store = stores.embedded if self.store.kind == "chroma" else stores.on_server
            self.vectors, client = open_store(self.name, self._missing, self.store, self.folder)
        self._close, self._opened = weakref.finalize(self, client.close), time.time()

    def _missing(self, stored: set[str]) -> Iterator[list[TextNode]]:
        """Without their text: no search reads it, and Chroma would spend longer on it than on the vector."""
        nodes = [node for node in self.nodes if node.node_id not in stored]
        vectors: Any = self.embedder.embed([node.text for node in nodes], progress="Indexing") if nodes else []
        for start in range(0, len(nodes), stores.BATCH):
            batch = zip(nodes[start : start + stores.BATCH], vectors[start:], strict=False)
            yield [node.model_copy(update={"text": "", "embedding": vector.tolist()}) for node, vector in batch]
