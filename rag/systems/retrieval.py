"""From a question to the chunks that the generator will see."""

import itertools
import re
from pathlib import Path
from typing import Any

from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import BaseRetriever, QueryFusionRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters
from llama_index.retrievers.bm25 import BM25Retriever

from rag.config import Settings
from rag.corpus import Corpus
from rag.corpus.sentences import sentence_spans
from rag.models.cache import CallCache
from rag.models.encoders import relevance
from rag.records.schema import Chunk
from rag.systems import index
from rag.systems.routing import Router


class _Ordered(BaseRetriever):
    """Breaks ties by id, so that no ranking depends on the order of insertion."""

    def __init__(self, inner: BaseRetriever) -> None:
        super().__init__()
        self.inner = inner

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = [hit for hit in self.inner.retrieve(query_bundle) if hit.score]
        return sorted(hits, key=lambda hit: (-round(hit.score, 5), hit.node_id))


class Retriever:
    def __init__(self, corpus: Corpus, settings: Settings, cache: CallCache, folder: Path) -> None:
        self.corpus, self.settings, self.cache = corpus, settings.retrieval, cache
        self.chunks = index.split_corpus(corpus, settings.chunking)
        self.router = Router(corpus) if self.settings.route else None
        self.vectors: Any = None
        self.keywords: Any = None
        if self.chunks and self.settings.mode != "bm25":
            self.vectors = index.vector_index(self.chunks, self.settings.embedder, cache, folder)
        if self.chunks and self.settings.mode != "dense":
            self.keywords = BM25Retriever(index.nodes(self.chunks), similarity_top_k=1)
            self.keywords.bm25.corpus = self.keywords.corpus

    def retrieve(self, question: str) -> list[Chunk]:
        """At most `top_k` chunks. The documents that the question names take turns, and the whole corpus comes last."""
        if not self.chunks:
            return []
        routes = self.router.routes(question) if self.router else []
        queues = [iter(self._ranked(question, documents, len(routes) + 1)) for documents in [*routes, None]]
        named = list(range(len(routes)))
        top_k = self.settings.top_k
        # One named document may be a false lead ("the turmoil of April 2025"), so the last place stays open to all.
        turns = named * top_k if len(routes) > 1 else named * max(top_k - 1, 1)
        chosen: list[Chunk] = []
        for turn in [*turns, *[-1] * top_k]:
            hit = next((chunk for chunk in queues[turn] if not _seen(chunk, chosen)), None)
            if hit and len(chosen) < top_k:
                chosen.append(self._widened(hit, chosen))
        return chosen

    def _ranked(self, question: str, documents: list[str] | None, shares: int) -> list[Chunk]:
        settings = self.settings
        count = min(max(settings.candidates // shares, settings.top_k * 2), len(self.chunks))
        filters = None
        if documents and self.router:
            question = self.router.subject(question, documents)
            filters = MetadataFilters(filters=[MetadataFilter(key="file", value=documents, operator=FilterOperator.IN)])
        depth = min(count * 2, len(self.chunks))
        retrievers = []
        if self.vectors:
            retrievers.append(_Ordered(self.vectors.as_retriever(similarity_top_k=depth, filters=filters)))
        if self.keywords:
            keywords = BM25Retriever(existing_bm25=self.keywords.bm25, similarity_top_k=depth, filters=filters)
            retrievers.append(_Ordered(keywords))
        retriever = retrievers[0]
        if len(retrievers) > 1:
            options = {"mode": "reciprocal_rerank", "similarity_top_k": count, "num_queries": 1, "use_async": False}
            retriever = QueryFusionRetriever(retrievers, llm=MockLLM(), **options)
        hits = retriever.retrieve(question)[:count]
        chunks, scores = [self.chunks[hit.node_id] for hit in hits], [hit.score for hit in hits]
        if settings.reranker:
            pairs = [(question, chunk.text if documents else chunk.headed) for chunk in chunks]
            scores = relevance(settings.reranker, pairs, self.cache)
        ranked = sorted(zip(scores, chunks, strict=True), key=lambda pair: -pair[0])
        return [chunk.model_copy(update={"score": round(score, 4)}) for score, chunk in ranked]

    def _widened(self, hit: Chunk, chosen: list[Chunk]) -> Chunk:
        """The hit with its neighbouring sentences, up to `window` words, short of any chunk already chosen."""
        if not self.settings.window or hit.start is None or hit.end is None:
            return hit
        text = self.corpus.documents[hit.document].text
        taken = [(chunk.start or 0, chunk.end or 0) for chunk in chosen if chunk.document == hit.document]
        floor = max((end for start, end in taken if start <= hit.start), default=0)
        ceiling = min((start for start, _ in taken if start > hit.start), default=len(text))
        start, end = max(hit.start, floor), min(hit.end, ceiling)
        spans = sentence_spans(text)
        before = [first for first, _ in reversed(spans) if floor <= first < start]
        after = [last for _, last in spans if end < last <= ceiling and text[end:last].strip()]
        for last, first in itertools.zip_longest(after[: self.settings.window], before[: self.settings.window]):
            if last is not None and len(text[start:last].split()) <= self.settings.window:
                end = last
            if first is not None and len(text[first:end].split()) <= self.settings.window:
                start = first
        body = re.search(r"\S.*\S|\S", text[start:end], re.DOTALL)
        assert body  # a hit that other chunks cover whole is never chosen
        return hit.model_copy(update={"start": start + body.start(), "end": start + body.end(), "text": body[0]})


def _seen(hit: Chunk, chosen: list[Chunk]) -> bool:
    """Whether the chosen chunks already hold most of this one."""
    return sum(hit.overlap(chunk) for chunk in chosen) > 0.6 * len(hit.text)
