"""The study's pipeline as a System: its query engine, with the generator's calls made in batches.

llama-index is imported only once a question is asked.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rag.config import Settings
from rag.corpus import Corpus
from rag.corpus.manifest import checksum
from rag.errors import CallFailed
from rag.models.cache import stopwatch
from rag.models.needs import Key, Needs, server_keys
from rag.models.threads import in_threads
from rag.records.schema import Chunk, Item, Record, Usage
from rag.systems.base import Resources, System, Task
from rag.systems.pipeline.context import Context

TEMPLATE = Path(__file__).with_name("prompt.j2").read_text(encoding="utf-8")


class PipelineSystem(System):
    own = True

    def __init__(self, settings: Settings, study: Resources) -> None:
        super().__init__(settings, study)
        self._context: Context | None = None

    @property
    def takes_history(self) -> bool:
        return True

    def needs(self) -> Needs:
        settings, retrieval, store = self.settings, self.settings.retrieval, self.settings.store
        generator = "" if settings.generator.base_url else settings.generator.model
        embedder = "" if settings.embeddings.base_url or retrieval.mode == "bm25" else retrieval.embedder
        keys = [*server_keys(settings.generator, "generator"), *server_keys(settings.embeddings, "embeddings")]
        if store.kind == "chroma-server":
            keys.append(Key(store.api_key_env, "store", "api_key_env" in store.model_fields_set))
        return Needs(list(filter(None, [generator, embedder, retrieval.reranker, settings.abstention.reader])), keys)

    def query_engine(self, documents: Corpus, may_decline: bool = True) -> Any:
        """Quick to make a second time: the engines of one process share their chunks and indexes."""
        from rag.systems.pipeline.engine import QueryEngine

        return QueryEngine(self._context_of(documents), may_decline)

    def answer(self, items: list[Item], task: Task, done: Callable[[Item], None]) -> None:
        from llama_index.core.schema import QueryBundle

        from rag.systems.pipeline.chunking import chunk_of

        context = self._context_of(task.documents or self.study.corpus)
        engine = None if task.oracle else self.query_engine(context.corpus, may_decline=not task.retrieval_only)

        if follow_ups := [item for item in items if item.follows_up]:
            from rag.systems.pipeline.condensing import condense

            condense(follow_ups, context)
            items = [item for item in items if not item.error]

        def retrieve(item: Item) -> list[Any]:
            hits: list[Any] = []
            with stopwatch() as watch:
                try:
                    hits = engine.retrieve(QueryBundle(_asked(item))) if engine else _cited(item, context)
                    item.chunks = list(map(chunk_of, hits))
                except CallFailed as failure:  # of an embedder behind an endpoint
                    item.error = str(failure)
            item.seconds = watch.seconds + ((item.seconds or 0) if item.follows_up else 0)
            return hits

        found = in_threads(retrieve, items, context.cache.at_once(), "Retrieving")
        if not task.retrieval_only:
            _generate([(item, hits) for item, hits in zip(items, found, strict=True) if not item.error], context)
        self.used = set(context.precisions)

    def sign(self, record: Record) -> None:
        record.config["prompt"]["template"] = TEMPLATE
        record.provenance.prompt_hash = checksum(TEMPLATE + self.settings.prompt.model_dump_json())
        record.provenance.precisions = dict(sorted(self._context.precisions.items())) if self._context else {}

    def _context_of(self, documents: Corpus) -> Context:
        if self._context is None or self._context.corpus is not documents:
            self._context = Context(documents, self.settings, self.study.cache, self.study.cache_folder / "chroma")
        return self._context


def _asked(item: Item) -> str:
    return item.standalone_question or item.question


def _cited(item: Item, context: Context) -> list[Any]:
    """The passages that the question cites, as if they had been retrieved."""
    from llama_index.core.schema import NodeWithScore

    from rag.systems.pipeline.chunking import header, node_of

    hits = []
    for citation in item.citations:
        if document := context.corpus.documents.get(citation.document):
            line = header(document) if context.settings.chunking.headers else ""
            chunk = Chunk(**citation.model_dump(), header=line, text=document.text[citation.start : citation.end])
            hits.append(NodeWithScore(node=node_of(chunk)))
    return hits


def _generate(rows: list[tuple[Item, list[Any]]], context: Context) -> None:
    from rag.systems.pipeline.engine import make_synthesizer

    synthesizer = make_synthesizer(context)
    by_repeat = defaultdict(list)
    for item, hits in rows:
        by_repeat[item.repeat or 0].append((item, hits))
    for repeat, batch in by_repeat.items():
        progress = f"Answering, repeat {repeat}" if repeat else "Answering"
        complete = partial(synthesizer.llm.complete_all, progress=progress, repeat=repeat)
        answers = synthesizer.answer_all([(_asked(item), hits) for item, hits in batch], complete)
        for (item, _), answer in zip(batch, answers, strict=True):
            condensing = item.usage if item.follows_up else None
            item.answer, item.error = answer.response, answer.error
            item.usage = condensing + (answer.usage or Usage()) if condensing else answer.usage
            item.cited, item.truncated = answer.cited, answer.truncated
            item.seconds = round((item.seconds or 0) + answer.seconds, 2)
