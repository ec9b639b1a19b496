"""Retrieval done once, for all the cells of a sweep that differ only in how they answer."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tqdm import tqdm

from rag.config import Settings
from rag.errors import CallFailed
from rag.models.cache import CallCache
from rag.records.schema import Chunk
from rag.systems.pipeline.abstention import answerable
from rag.systems.pipeline.retrieval import Retriever
from rag.systems.pipeline.timing import TimedCache


class Prefetched:
    """Stands in for a retriever, and knows what its calls took. It keeps no index alive."""

    def __init__(self, retriever: Retriever, questions: Iterable[str]) -> None:
        self.router = retriever.router
        self._found: dict[str, tuple[list[Chunk], float] | CallFailed] = {}
        for question in tqdm(list(questions), desc="Retrieving", delay=2, leave=False):
            try:
                self._found[question] = retriever.timed(question)
            except CallFailed as error:
                self._found[question] = error

    def retrieve(self, question: str) -> list[Chunk]:
        return list(self._result(question)[0])

    def seconds(self, question: str, reading: Settings | None, cache: CallCache) -> float:
        """Of retrieval, and with `reading` of the decision whether to decline, which is then in the cache."""
        with suppress(CallFailed):
            chunks, seconds = self._result(question)
            calls: Any = TimedCache(cache, seconds)
            if reading and reading.abstention.reader:
                named = [name for route in self.router.routes(question) for name in route] if self.router else []
                subject = self.router.subject(question, named) if named and self.router else ""
                answerable(question, subject or question, chunks, reading, calls)
            return calls.seconds
        return 0.0

    def _result(self, question: str) -> tuple[list[Chunk], float]:
        if isinstance(found := self._found[question], CallFailed):
            raise found
        return found
