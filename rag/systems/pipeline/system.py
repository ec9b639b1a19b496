"""The study's RAG: retrieve, decide whether to answer, generate, cite."""

import itertools
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jinja2 import Template

from rag.config import Settings
from rag.corpus import Corpus
from rag.corpus.sentences import sentences
from rag.errors import CallFailed
from rag.models import hub
from rag.models.cache import CallCache
from rag.models.encoders import extracts
from rag.models.language import Completion, Messages, language_model
from rag.models.threads import in_threads
from rag.records.schema import Chunk, Item, Usage
from rag.systems.pipeline.abstention import REFUSAL, answerable
from rag.systems.pipeline.index import header
from rag.systems.pipeline.retrieval import Retriever

TEMPLATE = Path(__file__).with_name("prompt.j2").read_text(encoding="utf-8")
CONTRAST = re.compile(r"(?:,? (?:whereas|while|compared (?:to|with))|, but) (?:in|on|the speech)\b.*")


@dataclass(frozen=True)
class Request:
    """One call of the generator. With a `lead`, it answers for one document and continues those words."""

    item: Item
    chunks: list[Chunk]
    lead: str = ""


class Pipeline:
    """`used` names the local models that it has called on."""

    def __init__(
        self, corpus: Corpus, settings: Settings, cache: CallCache, folder: Path, retriever: Retriever | None = None
    ) -> None:
        self.corpus, self.settings, self.cache, self.folder = corpus, settings, cache, folder
        self.used: set[str] = set()
        self._shared = retriever

    @cached_property
    def retriever(self) -> Retriever:
        retrieval = self.settings.retrieval
        local = retrieval.mode != "bm25" and not self.settings.embeddings.base_url
        self.used |= {retrieval.embedder if local else "", retrieval.reranker} - {""}
        return self._shared or Retriever(self.corpus, self.settings, self.cache, self.folder)

    def retrieve(self, items: list[Item]) -> None:
        retriever = self.retriever if self.corpus.documents else None

        def retrieve(item: Item) -> None:
            started = time.perf_counter()
            try:
                item.chunks = retriever.retrieve(item.question) if retriever else []
            except CallFailed as failure:  # of an embedder behind an endpoint
                item.error = str(failure)
            item.seconds = time.perf_counter() - started

        in_threads(retrieve, items, self.cache.at_once(), "Retrieving")

    def hand_over_citations(self, items: list[Item]) -> None:
        for item in items:
            item.chunks = []
            for citation in item.citations:
                document = self.corpus.documents.get(citation.document)
                if document:
                    line = header(document) if self.settings.chunking.headers else ""
                    text = document.text[citation.start : citation.end]
                    item.chunks.append(Chunk(**citation.model_dump(), header=line, text=text))

    def generate(self, items: list[Item], may_decline: bool = True) -> None:
        items = [item for item in items if not item.error]

        def goes_on(item: Item) -> bool:
            started = time.perf_counter()
            declines = self.settings.abstention.reader and not (self._answerable(item) if may_decline else item.chunks)
            if declines:
                item.answer, item.usage = REFUSAL, Usage()
            item.seconds = (item.seconds or 0) + time.perf_counter() - started
            return not declines

        asked = list(itertools.compress(items, in_threads(goes_on, items, self.cache.at_once(), "Reading chunks")))
        generator = self.settings.generator
        local = bool(asked) and not generator.base_url
        if local:
            self.used.add(generator.model)
        (self._extract if local and hub.is_reader(generator.model) else self._write)(asked)
        for item in items:
            item.seconds = round(item.seconds or 0, 2)

    def _extract(self, items: list[Item]) -> None:
        """The answer is the span that the reader is surest of, in any chunk. It declines if it prefers none."""
        pairs = [(item.question, chunk.text) for item in items for chunk in item.chunks or []]
        started = time.perf_counter()
        spans = iter(extracts(self.settings.generator.model, pairs, self.cache, "Answering"))
        each = (time.perf_counter() - started) / len(items)
        for item in items:
            found = [(next(spans), chunk) for chunk in item.chunks or []]
            best = max(found, key=lambda pair: pair[0].margin, default=None)
            item.answer, item.usage, item.seconds = REFUSAL, Usage(), (item.seconds or 0) + each
            if best and best[0].margin > 0 and best[0].text:
                self._sign(item, [best[0].text], [best[1].document])

    def _write(self, items: list[Item]) -> None:
        requests: dict[int, list[Request]] = defaultdict(list)
        for item in items:
            requests[item.repeat or 0] += self._requests(item)
        model = language_model(self.settings.generator, self.cache)
        for repeat, asked in requests.items():
            progress = f"Answering, repeat {repeat}" if repeat else "Answering"
            answered = zip(asked, model.complete(list(map(self.prompt, asked)), progress, repeat), strict=True)
            for _, group in itertools.groupby(answered, key=lambda pair: id(pair[0].item)):
                parts = list(group)
                self.assemble(parts[0][0].item, parts)

    def _routes(self, question: str) -> list[list[str]]:
        return self.retriever.router.routes(question) if self.corpus.documents and self.retriever.router else []

    def _answerable(self, item: Item) -> bool:
        self.used.add(self.settings.abstention.reader)
        named = [name for route in self._routes(item.question) for name in route]
        subject = self.retriever.router.subject(item.question, named) if named and self.retriever.router else ""
        return answerable(item.question, subject or item.question, item.chunks or [], self.settings, self.cache)

    def _requests(self, item: Item) -> list[Request]:
        """Given two documents at once, a small model gives one's figures for both. So it is asked about each alone."""
        chunks, lead = item.chunks or [], self.settings.prompt.lead
        sides = [[chunk for chunk in chunks if chunk.document in route] for route in self._routes(item.question)]
        if not lead or self.settings.generator.base_url or len(sides) < 2 or not all(sides):
            return [Request(item, chunks)]
        dates = [header(self.corpus.documents[side[0].document]).partition(":")[0] for side in sides]
        return [Request(item, side, lead.replace("{date}", date)) for side, date in zip(sides, dates, strict=True)]

    def prompt(self, request: Request) -> Messages:
        prompt = self.settings.prompt
        # The best chunk goes last, next to the question, where a small model attends most.
        text = Template(TEMPLATE).render(chunks=request.chunks[::-1], question=request.item.question, **dict(prompt))
        turns = {"system": prompt.system, "user": text, "assistant": request.lead}
        return [{"role": role, "content": content} for role, content in turns.items() if content]

    def assemble(self, item: Item, parts: list[tuple[Request, Completion]]) -> None:
        texts, cited = [], []
        for request, completion in parts:
            if completion.error:
                item.error = completion.error
                return
            text = completion.text
            if request.lead:  # what follows the first sentence is a guess at the document that it was not shown
                text = f"{request.lead} {CONTRAST.sub('.', next(iter(sentences(text)), ''))}"
            item.truncated |= completion.truncated and text.endswith(completion.text)
            texts.append(text)
            cited += _sources(text, request.chunks) or ([request.chunks[0].document] if request.lead else [])
        self._sign(item, texts, cited)
        replies = [completion for _, completion in parts]
        item.seconds = (item.seconds or 0) + sum(reply.seconds for reply in replies)
        item.usage = Usage(
            prompt_tokens=sum(reply.prompt_tokens for reply in replies),
            completion_tokens=sum(reply.completion_tokens for reply in replies),
        )

    def _sign(self, item: Item, texts: list[str], cited: list[str]) -> None:
        item.cited = list(dict.fromkeys(cited))
        sources = "; ".join(header(self.corpus.documents[name]) for name in item.cited)
        item.answer = " ".join(texts) + (f"\n\nSource: {sources}" if sources else "")


def _sources(answer: str, chunks: list[Chunk]) -> list[str]:
    """For each sentence, the document of the chunk that shares most pairs of words with it, if any does."""

    def pairs(text: str) -> set[tuple[str, str]]:
        words = re.findall(r"\w{4,}|\d[\d.,]*\d|\d", text.lower())
        return set(itertools.pairwise(words))

    found = []
    for sentence in sentences(answer):
        shared = [len(pairs(sentence) & pairs(chunk.text)) for chunk in chunks]
        if any(shared):
            found.append(chunks[shared.index(max(shared))].document)
    return found
