"""From a question to the chunks that the generator will see."""

import itertools
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from rag.config import Settings
from rag.corpus import Corpus
from rag.corpus.sentences import sentence_spans
from rag.models.cache import CallCache
from rag.models.embedders import make_embedder
from rag.models.encoders import relevance
from rag.records.schema import Chunk
from rag.systems.pipeline import search
from rag.systems.pipeline.index import shared_index
from rag.systems.pipeline.routing import Router
from rag.systems.pipeline.timing import TimedCache


class Retriever:
    """Cheap to make a second time: those of one process share their chunks, indexes and searches."""

    def __init__(self, corpus: Corpus, settings: Settings, cache: CallCache, folder: Path) -> None:
        self.corpus, self.settings, self.cache = corpus, settings.retrieval, cache
        self.index = shared_index(corpus, settings.chunking)
        self.chunks = self.index.chunks
        self.router = Router(corpus) if self.settings.route else None
        self.vectors = None
        if self.chunks and self.settings.mode != "dense":
            self.index.keywords  # noqa: B018 - built now, before several threads would each build it
        if self.chunks and self.settings.mode != "bm25":
            self.embedder = make_embedder(settings, cache)
            self.vectors = self.index.vectors(self.embedder, settings.store, folder)

    def retrieve(self, question: str) -> list[Chunk]:
        """At most `top_k` chunks. The documents that the question names take turns, and the whole corpus comes last."""
        return self._retrieve(question, TimedCache(self.cache))

    def timed(self, question: str) -> tuple[list[Chunk], float]:
        """The chunks, and the seconds that their searches and model calls took when they were really made."""
        calls = TimedCache(self.cache)
        return self._retrieve(question, calls), calls.seconds

    def _retrieve(self, question: str, calls: TimedCache) -> list[Chunk]:
        if not self.chunks:
            return []
        routes = self.router.routes(question) if self.router else []
        queues = [iter(self._ranked(question, documents, len(routes) + 1, calls)) for documents in [*routes, None]]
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

    def _ranked(self, question: str, documents: list[str] | None, shares: int, calls: Any) -> list[Chunk]:
        settings = self.settings
        count = min(max(settings.candidates // shares, settings.top_k * 2), len(self.chunks))
        if documents and self.router:
            question = self.router.subject(question, documents)
        scope = min(count * 2, len(self.chunks)), tuple(documents or ())
        searches = []
        if self.vectors:
            setup = self.embedder.identity() | {"task": "query"}
            (vector,) = calls.map(setup, [question], lambda texts: self.embedder.embed(texts, query=True).tolist(), 1)
            searches.append(search.by_meaning(self.vectors, tuple(vector), *scope))
        if settings.mode != "dense":
            searches.append(search.by_keyword(self.index, question, *scope))
        calls.seconds += sum(found.seconds for found in searches)
        hits = (search.fused(self.index, searches, count) if len(searches) > 1 else searches[0].hits)[:count]
        chunks, scores = [self.chunks[name] for name, _ in hits], [score for _, score in hits]
        if settings.reranker:
            pairs = [(question, chunk.text if documents else chunk.headed) for chunk in chunks]
            scores = relevance(settings.reranker, pairs, calls)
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
        spans = _sentences_of(text)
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


_sentences_of = lru_cache(maxsize=256)(sentence_spans)


def _seen(hit: Chunk, chosen: list[Chunk]) -> bool:
    """Whether the chosen chunks already hold most of this one."""
    return sum(hit.overlap(chunk) for chunk in chosen) > 0.6 * len(hit.text)
