"""The study's pipeline as a System. llama-index is imported only once a question is asked."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rag.config import Settings
from rag.corpus.manifest import checksum
from rag.models.needs import Key, Needs, server_keys
from rag.records.schema import Item, Record
from rag.systems.base import Resources, System, Task

TEMPLATE = Path(__file__).with_name("prompt.j2").read_text(encoding="utf-8")


class PipelineSystem(System):
    own = True

    def __init__(self, settings: Settings, study: Resources, retriever: Any = None) -> None:
        super().__init__(settings, study)
        self._retriever = retriever
        self._pipeline: Any = None

    def needs(self) -> Needs:
        settings, retrieval, store = self.settings, self.settings.retrieval, self.settings.store
        generator = "" if settings.generator.base_url else settings.generator.model
        embedder = "" if settings.embeddings.base_url or retrieval.mode == "bm25" else retrieval.embedder
        keys = [*server_keys(settings.generator, "generator"), *server_keys(settings.embeddings, "embeddings")]
        if store.kind == "chroma-server":
            keys.append(Key(store.api_key_env, "store", "api_key_env" in store.model_fields_set))
        return Needs(list(filter(None, [generator, embedder, retrieval.reranker, settings.abstention.reader])), keys)

    def answer(self, items: list[Item], task: Task, done: Callable[[Item], None]) -> None:
        from rag.systems.pipeline.system import Pipeline

        if self._pipeline is None:
            documents, folder = task.documents or self.study.corpus, self.study.cache_folder / "chroma"
            self._pipeline = Pipeline(documents, self.settings, self.study.cache, folder, self._retriever)
        (self._pipeline.hand_over_citations if task.oracle else self._pipeline.retrieve)(items)
        if not task.retrieval_only:
            self._pipeline.generate(items, may_decline=not task.oracle)
        self.used = self._pipeline.used

    def sign(self, record: Record) -> None:
        record.config["prompt"]["template"] = TEMPLATE
        record.provenance.prompt_hash = checksum(TEMPLATE + self.settings.prompt.model_dump_json())
