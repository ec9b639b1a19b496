"""What happens to the candidates before the generator sees them: reranking, choosing, widening and declining."""

import itertools
from abc import abstractmethod
from functools import lru_cache

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from pydantic import Field

from rag.corpus.sentences import sentence_spans
from rag.models.encoders import extracts, relevance
from rag.records.schema import Chunk
from rag.systems.pipeline.chunking import chunk_of, marked, node_of, words
from rag.systems.pipeline.context import Context

Hits = list[NodeWithScore]


class Stage(BaseNodePostprocessor):
    """A node postprocessor that knows the study's documents and settings. `engine.STAGES` lists those of a run."""

    context: Context = Field(exclude=True, repr=False)

    def wanted(self) -> bool:
        """Whether the settings ask for this stage."""
        return True

    @abstractmethod
    def apply(self, question: str, hits: Hits) -> Hits:
        """The hits to hand on, best first. It is never called with none."""

    def _postprocess_nodes(self, nodes: Hits, query_bundle: QueryBundle | None = None) -> Hits:
        return self.apply(str(query_bundle or ""), nodes) if nodes else []


class Rerank(Stage):
    """Orders the hits by a cross-encoder's score."""

    def wanted(self) -> bool:
        return bool(self.context.settings.retrieval.reranker)

    def apply(self, question: str, hits: Hits) -> Hits:
        model = self.context.settings.retrieval.reranker
        self.context.uses(model)
        # Within a document that the question names, its date and title tell no chunk from another.
        pairs = [
            (hit.metadata["subject"], hit.text) if _route(hit) is not None else (question, chunk_of(hit).headed)
            for hit in hits
        ]
        scores = relevance(model, pairs, self.context.cache)
        scored = [NodeWithScore(node=hit.node, score=score) for hit, score in zip(hits, scores, strict=True)]
        return sorted(scored, key=lambda hit: -hit.score)


class Select(Stage):
    """Keeps `top_k` hits. The documents that the question names take turns, and the whole corpus comes last.

    A hit is passed over if those before it, once widened, hold most of it.
    """

    def apply(self, question: str, hits: Hits) -> Hits:
        top_k = self.context.settings.retrieval.top_k
        named: list[int | None] = list(range(len(self.context.router.routes(question))))
        queues = {route: iter([hit for hit in hits if _route(hit) == route]) for route in [*named, None]}
        # One named document may be a false lead ("the turmoil of April 2025"), so the last place stays open to all.
        turns = named * (top_k if len(named) > 1 else max(top_k - 1, 1)) + [None] * top_k
        chosen: Hits = []
        covered: list[Chunk] = []
        for turn in turns:
            hit = next((hit for hit in queues[turn] if not _seen(chunk_of(hit), covered)), None)
            if hit:
                chosen.append(NodeWithScore(node=hit.node, score=hit.score and round(hit.score, 4)))
                covered.append(_widened(chunk_of(hit), covered, self.context))
            if len(chosen) == top_k:
                break
        return chosen


class Widen(Stage):
    """Adds to each hit its neighbouring sentences, up to `window` words, short of the hits before it."""

    def wanted(self) -> bool:
        return bool(self.context.settings.retrieval.window)

    def apply(self, question: str, hits: Hits) -> Hits:
        widened: Hits = []
        covered: list[Chunk] = []
        for hit in hits:
            chunk = chunk_of(hit)
            covered.append(wide := _widened(chunk, covered, self.context))
            widened.append(hit if wide == chunk else NodeWithScore(node=node_of(wide), score=hit.score))
        return widened


class Decline(Stage):
    """Marks the hits as `declined` when they seem to hold no answer. They stay, so that retrieval can be scored.

    The answerability model's best margin, plus the reranker's best score if there is one, must reach the threshold.
    The pipeline decides this since a small generator, left to itself, declines nearly always or never.
    """

    def wanted(self) -> bool:
        return bool(self.context.settings.abstention.reader)

    def apply(self, question: str, hits: Hits) -> Hits:
        settings, cache, router = self.context.settings, self.context.cache, self.context.router
        reader, needed = settings.abstention.reader, settings.abstention.threshold
        self.context.uses(reader, precision := settings.abstention.precision)
        chunks = list(map(chunk_of, hits))
        if settings.retrieval.reranker:
            needed -= max(relevance(settings.retrieval.reranker, [(question, chunk.headed) for chunk in chunks], cache))
        named = [name for route in router.routes(question) for name in route]
        subject = (named and router.subject(question, named)) or question
        # One chunk at a time, since the first is usually enough.
        spans = (extracts(reader, [(subject, chunk.text)], cache, precision=precision)[0] for chunk in chunks)
        if any(span.margin >= needed for span in spans):
            return hits
        return [marked(hit, declined=True) for hit in hits]


def _route(hit: NodeWithScore) -> int | None:
    return hit.metadata["route"] if {"route", "subject", "start"} <= hit.metadata.keys() else None


def _seen(hit: Chunk, covered: list[Chunk]) -> bool:
    return sum(hit.overlap(chunk) for chunk in covered) > 0.6 * len(hit.text)


def _widened(hit: Chunk, covered: list[Chunk], context: Context) -> Chunk:
    window, document = context.settings.retrieval.window, context.corpus.documents.get(hit.document)
    if not window or not document or hit.start is None or hit.end is None:
        return hit
    text = document.text
    taken = [(chunk.start or 0, chunk.end or 0) for chunk in covered if chunk.document == hit.document]
    floor = max((end for start, end in taken if start <= hit.start), default=0)
    ceiling = min((start for start, _ in taken if start > hit.start), default=len(text))
    start, end = max(hit.start, floor), min(hit.end, ceiling)
    spans = _sentences_of(text)
    before = (first for first, _ in reversed(spans) if floor <= first < start)
    after = (last for _, last in spans if end < last <= ceiling and text[end:last].strip())
    for last, first in list(itertools.islice(itertools.zip_longest(after, before), window)):
        longer = last is not None and len(words(text[start:last])) <= window
        end = last if longer else end
        earlier = first is not None and len(words(text[first:end])) <= window
        start = first if earlier else start
        if not (longer or earlier):
            break
    if not (body := text[start:end].strip()):  # the hits before it cover it whole
        return hit
    start = text.index(body, start)
    return hit.model_copy(update={"start": start, "end": start + len(body), "text": body})


_sentences_of = lru_cache(maxsize=256)(sentence_spans)
