"""From a question to its candidate chunks: by meaning, by keyword or both, and first in the documents that it names."""

from dataclasses import replace

from llama_index.core.indices.empty import EmptyIndex
from llama_index.core.llms import LLM
from llama_index.core.retrievers import BaseRetriever, QueryFusionRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters

from rag.models.embedders import LocalEmbedder, make_embedder
from rag.systems.pipeline.chunking import marked
from rag.systems.pipeline.context import Context
from rag.systems.pipeline.index import Vectors, shared_index
from rag.systems.pipeline.keywords import KeywordRetriever
from rag.systems.pipeline.models import Embedding


def make_retriever(context: Context, llm: LLM) -> BaseRetriever:
    """It gives about `retrieval.candidates` chunks, of which the stages after it choose `top_k`."""
    index = shared_index(context.corpus, context.settings.chunking)
    if not index.nodes:
        return EmptyIndex(transformations=[index.chunker]).as_retriever()
    searches = Searches(context, llm)
    return RoutingRetriever(searches) if context.settings.retrieval.route else searches.within([], shares=1)


class Searches:
    """Makes the retriever that `retrieval.mode` names, for some of the documents or for all."""

    def __init__(self, context: Context, llm: LLM) -> None:
        self.context, self.llm, settings = context, llm, context.settings
        self.index = shared_index(context.corpus, settings.chunking)
        self.keywords = self.index.keywords if settings.retrieval.mode != "dense" else None
        self.vectors = None
        if settings.retrieval.mode != "bm25":
            embedder = make_embedder(settings, context.cache)
            if isinstance(embedder, LocalEmbedder):
                context.uses(embedder.name, embedder.precision)
            self.embedding = Embedding(embedder=embedder)
            self.vectors = self.index.vectors(embedder, settings.store, context.folder)

    def within(self, documents: list[str], shares: int) -> BaseRetriever:
        """`shares` is the number of searches among which the candidates are divided."""
        retrieval, chunks = self.context.settings.retrieval, len(self.index.nodes)
        count = min(max(retrieval.candidates // shares, retrieval.top_k * 2), chunks)
        depth = min(count * 2, chunks)
        retrievers: list[BaseRetriever] = []
        if self.vectors:
            retrievers.append(MeaningRetriever(self.vectors, self.embedding, depth, documents))
        if self.keywords:
            retrievers.append(KeywordRetriever(self.keywords, self.index.nodes, depth, documents))
        if len(retrievers) == 1:
            return TieBreaker(retrievers[0], count)
        return QueryFusionRetriever(
            [TieBreaker(retriever, depth) for retriever in retrievers],
            llm=self.llm,
            mode="reciprocal_rerank",
            similarity_top_k=count,
            num_queries=1,
            use_async=False,
        )


class MeaningRetriever(BaseRetriever):
    """Searches the VectorStoreIndex. With `documents`, it searches only those."""

    def __init__(self, vectors: Vectors, embedding: Embedding, depth: int, documents: list[str]) -> None:
        super().__init__()
        self.vectors, self.embedding, self.depth = vectors, embedding, depth
        named = MetadataFilter(key="document", value=documents, operator=FilterOperator.IN)
        self.filters = MetadataFilters(filters=[named]) if documents else None

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        # Embedded here, since the store takes one question at a time and an endpoint or a cluster takes many.
        vector = query_bundle.embedding or self.embedding.get_agg_embedding_from_queries(
            query_bundle.embedding_strs or [""]
        )
        return self.vectors.nearest(replace(query_bundle, embedding=vector), self.depth, self.filters)


class TieBreaker(BaseRetriever):
    """Orders equal scores by id, so that no ranking depends on the store or the order of insertion."""

    def __init__(self, retriever: BaseRetriever, count: int) -> None:
        super().__init__()
        self.retriever, self.count = retriever, count

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = [hit for hit in self.retriever.retrieve(query_bundle) if hit.score]
        return sorted(hits, key=lambda hit: (-round(hit.score, 5), hit.node_id))[: self.count]


class RoutingRetriever(BaseRetriever):
    """Searches each group of documents that the question names, and then the whole corpus.

    A hit from a named group has that group's number as its `route`, and the words searched for as its `subject`.
    A chunk that two searches find is there twice, until `Select` chooses.
    """

    def __init__(self, searches: Searches) -> None:
        super().__init__()
        self.searches, self.router = searches, searches.context.router

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        routes = self.router.routes(query_bundle.query_str)
        hits = []
        for route, documents in enumerate(routes):
            subject = self.router.subject(query_bundle.query_str, documents)
            for found in self.searches.within(documents, len(routes) + 1).retrieve(subject):
                hit = marked(found, route=route, subject=subject)
                hit.node.id_ += f" on route {route}"  # llama-index drops a node whose id it has seen
                hits.append(hit)
        return hits + self.searches.within([], len(routes) + 1).retrieve(query_bundle)
