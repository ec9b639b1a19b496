"""Have a language model write a question about each fact, and keep those that pass the filters."""

import itertools
import re
from pathlib import Path

from rag.corpus import Document
from rag.corpus.sentences import sentences
from rag.errors import InputError
from rag.experiments import words
from rag.experiments.generate.facts import Fact, subject_of
from rag.experiments.generate.filters import Filters
from rag.experiments.generate.record import Candidate
from rag.experiments.prompts import messages
from rag.models.language import Messages, language_model

SINGLE, UNANSWERABLE = "single_hop", "not_in_corpus"
MAX_TOKENS = 72
LONGEST_REPLY = 4000  # characters, past which no question is looked for
_REPLY = re.compile(
    r"(?:^|Question:)\s*+(?:Question:\s*+)?[\"“]?([^\n?]+\?)[\"”]?\s*(?:(?:Answer|A):\s*(.+))?", re.IGNORECASE
)


def opening(question: str, document: Document) -> str:
    """What must go before a question for it to have one answer: the document's date, or else its subject."""
    if document.date:
        return "" if f"{document.date:%B %Y}" in question else f"As of {document.date:%B %Y}, "
    subject = subject_of(document)
    named = words.coverage(words.content(subject.partition("(")[0]), words.content(question)) >= 0.5
    return "" if named else f"On the subject of {subject}, "


def continued(lead: str, question: str) -> str:
    plain = question.split()[0].lower().partition("'")[0] in words.FUNCTION_WORDS
    return lead + (question[0].lower() + question[1:] if lead and plain else question)


class Writer:
    """`written` holds every candidate, the dropped ones too."""

    def __init__(self, filters: Filters, personas: list[str]) -> None:
        self.filters, self.personas = filters, itertools.cycle(personas or [""])
        generator = filters.settings.generator
        self.local = not generator.base_url
        limits = {"max_tokens": MAX_TOKENS, "batch_size": 2 * generator.batch_size} if self.local else {}
        self.model = language_model(generator.model_copy(update=limits), filters.cache)
        self.written: list[Candidate] = []

    def ask_about(self, facts: list[Fact]) -> dict[Fact, Candidate]:
        rows = self._write(facts, "question.j2", SINGLE)
        for row, fact in zip(rows, facts, strict=True):
            row.citations = [fact.citation]
        filters = self.filters
        filters.by_novelty(filters.by_support(filters.by_reading(filters.by_wording(rows))))
        return {fact: row for fact, row in zip(facts, rows, strict=True) if not row.dropped}

    def ask_beyond(self, facts: list[Fact]) -> list[Candidate]:
        rows = self._write(facts, "unanswerable.j2", UNANSWERABLE)
        self.filters.by_novelty(self.filters.by_absence(self.filters.by_wording(rows)))
        for row, fact in zip(rows, facts, strict=True):
            row.answer = "The documents do not say."
            if not row.dropped:
                row.question = continued(opening(row.question, self._document(fact)), row.question)
        return [row for row in rows if not row.dropped]

    def _write(self, facts: list[Fact], template: str, type: str) -> list[Candidate]:
        rows = [Candidate(type=type, persona=next(self.personas)) for _ in facts]
        prompts = [self._prompt(template, fact, row.persona) for fact, row in zip(facts, rows, strict=True)]
        replies = self.model.complete(prompts, "Writing questions")
        if replies and all(reply.error for reply in replies):
            raise InputError(f"No question could be written: {replies[0].error}. Finished calls are kept.")
        for row, reply in zip(rows, replies, strict=True):
            if found := _REPLY.search(reply.text[:LONGEST_REPLY].replace("**", "")):
                row.question, answer = found[1].strip(), next(iter(sentences(found[2] or "")), "")
                row.answer = "" if reply.truncated and reply.text.endswith(answer) else answer
        self.written += rows
        return rows

    def _prompt(self, template: str, fact: Fact, persona: str) -> Messages:
        # A dated document's title names an occasion, which the model would drag into its question.
        document = self._document(fact)
        passage = fact.text if document.date else f"{subject_of(document)}\n{fact.text}"
        file = Path(__file__).with_name("reason.j2" if fact.abstract else template)
        turns = messages(file, passage=passage, persona=persona)
        # A small model keeps to the form only if its reply is begun for it.
        return [*turns, {"role": "assistant", "content": "Question:"}] if self.local else turns

    def _document(self, fact: Fact) -> Document:
        return self.filters.corpus.documents[fact.document]
