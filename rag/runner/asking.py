"""Put the questions to an outside system, keeping each answer as it comes."""

import logging
import math
import time
from functools import cached_property
from pathlib import PureWindowsPath

from pydantic import ValidationError

from rag.config import Settings
from rag.corpus import Corpus, locate
from rag.errors import CallFailed
from rag.models.threads import in_threads
from rag.records.schema import Chunk, Item, Usage
from rag.runner import provenance
from rag.runner.budget import Ledger, priced
from rag.runner.journal import Journal
from rag.systems.outside import OutsideSystem, Reply

log = logging.getLogger("rag")
ANSWERED = {"answer", "chunks", "usage", "truncated", "cited", "seconds"}
MAX_CHUNKS = 1000
MAX_CHARACTERS = 5_000_000


class Asker:
    """`resumed` is when the first answer was given, if some come from an earlier sitting."""

    def __init__(
        self, system: OutsideSystem, settings: Settings, corpus: Corpus | None, ledger: Ledger, retrieval_only: bool
    ) -> None:
        self.system, self.settings, self.corpus, self.retrieval_only = system, settings, corpus, retrieval_only
        self.ledger, self._warned = ledger, False
        self.journal: Journal = ledger.journal
        kept = sum(name.startswith("row ") for name in self.journal.kept)
        self.resumed: str | None = self.journal.kept.get("begun") if kept else None
        if kept:
            log.warning(
                "Resuming a run begun at %s, with %d answers kept. To start over, give --fresh or fresh=True.",
                self.resumed,
                kept,
            )
        else:
            self.journal.keep("begun", provenance.now().isoformat())

    @cached_property
    def _prepared(self) -> OutsideSystem:
        self.system.prepare()
        return self.system

    def answer(self, items: list[Item]) -> None:
        if waiting := [item for item in items if not self._restored(item)]:
            system = self._prepared
            in_threads(lambda item: self._ask(system, item), waiting, self.settings.system.concurrency, "Asking")
        for item in items:
            if item.chunks and self.corpus:
                item.chunks = [placed(chunk, self.corpus, item.documents) for chunk in item.chunks]
            if not item.error:
                item.usage = self._priced(item.usage)

    def _ask(self, system: OutsideSystem, item: Item) -> None:
        started = time.perf_counter()
        try:
            reply = self._checked(system.ask(item.question, self.retrieval_only))
        except CallFailed as failure:
            item.error = _writable(str(failure)) or "the call failed"
        else:
            vars(item).update(vars(reply))
        item.seconds = round(time.perf_counter() - started, 3)
        if not item.error:
            self.journal.keep(f"row {item.id}", item.model_dump(mode="json", include=ANSWERED))
            self.ledger.pay("system", self._priced(item.usage) or Usage())

    def _priced(self, usage: Usage | None) -> Usage | None:
        """A system that reports no tokens has not used none, so only a price for each question applies to it."""
        if usage is None and not self.settings.cost.system_question:
            prices = self.settings.cost
            if (prices.system_input or prices.system_output) and not self._warned:
                self._warned = True
                log.warning("The system reports no tokens, so its cost is not counted. Set cost.system_question.")
            return None
        return priced(usage, self.settings.cost, "system", questions=1)

    def _restored(self, item: Item) -> bool:
        try:
            kept = Item(id=item.id, question=item.question, **self.journal.kept[f"row {item.id}"])
        except (KeyError, TypeError, ValidationError):
            return False
        vars(item).update({name: getattr(kept, name) for name in ANSWERED})
        return True

    def _checked(self, reply: Reply) -> Reply:
        answer, chunks = None if self.retrieval_only else reply.answer, reply.chunks
        if self.retrieval_only and chunks is None:
            raise CallFailed("the reply has no chunks")
        if not self.retrieval_only and not (answer or "").strip():
            raise CallFailed("the answer is empty")
        texts = [answer or "", *(chunk.text for chunk in chunks or [])]
        if len(chunks or []) > MAX_CHUNKS or sum(map(len, texts)) > MAX_CHARACTERS:
            raise CallFailed(f"the reply is over the limit of {MAX_CHUNKS:,} chunks or {MAX_CHARACTERS:,} characters")
        cited = list(map(_writable, reply.cited))
        chunks = chunks and [_tidied(chunk) for chunk in chunks]
        return Reply(answer and _writable(answer), chunks, reply.usage, reply.truncated, cited)


def _writable(text: str) -> str:
    """Half of a character, as in a reply cut short, would keep the whole record from being saved."""
    return text.encode("utf-8", "replace").decode("utf-8")


def _tidied(chunk: Chunk) -> Chunk:
    score = chunk.score if chunk.score is not None and math.isfinite(chunk.score) else None
    texts = {name: _writable(getattr(chunk, name)) for name in ("document", "header", "text")}
    return chunk.model_copy(update=texts | {"score": score})


def placed(chunk: Chunk, corpus: Corpus, cited: list[str]) -> Chunk:
    """With its place in our cleaned text, or with none: another system counts its offsets in another text."""
    name = chunk.document if chunk.document in corpus.documents else PureWindowsPath(chunk.document).name
    for document in (corpus.documents.get(other) for other in ([name] if name in corpus.documents else cited)):
        if document is None or not chunk.text.strip():
            continue
        start = chunk.start if document.text[chunk.start : chunk.end] == chunk.text else None
        start = document.text.find(chunk.text) if start is None else start
        span = (start, start + len(chunk.text)) if start >= 0 else locate(chunk.text, document.text)
        if span:
            return chunk.model_copy(update={"document": document.name, "start": span[0], "end": span[1]})
    return chunk.model_copy(update={"start": None, "end": None})
