"""One search of an index. Searches are remembered, since the cells of a sweep ask the same ones again and again."""

import time
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import BaseRetriever, QueryFusionRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters
from llama_index.retrievers.bm25 import BM25Retriever

from rag.systems.pipeline.index import Index
from rag.systems.pipeline.vectors import VectorIndex

REMEMBERED = 1024


class Found(NamedTuple):
    """Chunks' ids with their scores, best first, and how long the search took."""

    hits: list[tuple[str, float]]
    seconds: float


@lru_cache(maxsize=REMEMBERED)
def by_meaning(vectors: VectorIndex, query: tuple[float, ...], depth: int, documents: tuple[str, ...]) -> Found:
    started = time.perf_counter()
    return _ordered(vectors.nearest(list(query), depth, _within(documents)), started)


@lru_cache(maxsize=REMEMBERED)
def by_keyword(index: Index, question: str, depth: int, documents: tuple[str, ...]) -> Found:
    keywords, started = index.keywords, time.perf_counter()
    # A mask, since llama-index takes ten times as long to work one out from a filter.
    mask = [int(chunk.document in documents) for chunk in index.chunks.values()] if documents else None
    retriever = BM25Retriever(existing_bm25=keywords, similarity_top_k=depth, corpus_weight_mask=mask)
    return _ordered(((hit.node_id, hit.score) for hit in retriever.retrieve(question)), started)


def fused(index: Index, searches: list[Found], count: int) -> list[tuple[str, float]]:
    """Reciprocal rank fusion."""
    lists = [[NodeWithScore(node=index.nodes[name], score=score) for name, score in found.hits] for found in searches]
    options = {"mode": "reciprocal_rerank", "similarity_top_k": count, "num_queries": 1, "use_async": False}
    fusion = QueryFusionRetriever(list(map(_Given, lists)), llm=MockLLM(), **options)
    return [(hit.node_id, hit.score) for hit in fusion.retrieve("")]


class _Given(BaseRetriever):
    """llama-index fuses retrievers, not lists."""

    def __init__(self, hits: list[NodeWithScore]) -> None:
        super().__init__()
        self.hits = hits

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self.hits


def _ordered(hits: Iterable[tuple[str, float]], started: float) -> Found:
    """Ties are broken by id, so that no ranking depends on the store or the order of insertion."""
    ranked = sorted((hit for hit in hits if hit[1]), key=lambda hit: (-round(hit[1], 5), hit[0]))
    return Found(ranked, time.perf_counter() - started)


def _within(documents: tuple[str, ...]) -> MetadataFilters | None:
    named = MetadataFilter(key="file", value=list(documents), operator=FilterOperator.IN)
    return MetadataFilters(filters=[named]) if documents else None
