"""Find the passages that a question cites in the corpus."""

import re

from rag.corpus import Corpus, locate
from rag.corpus.quotations import quotation
from rag.errors import InputError
from rag.records.schema import Citation, Question


def cite(question: Question, corpus: Corpus) -> list[Citation]:
    """Where each of the question's passages stands. Raises an InputError if one is not in the document named for it.

    Passages with no document get places only if each stands in exactly one. Otherwise they are compared by text.
    """
    if not question.documents:
        found = [places(passage, corpus) for passage in question.passages]
        return [each[0] for each in found] if all(len(each) == 1 for each in found) else []
    for name in question.documents:
        if name not in corpus.documents:
            raise InputError(f"{question.id}: there is no document {name} in {corpus.folder}.")
    citations = []
    for name, passage in zip(question.documents, question.passages, strict=False):
        span = locate(passage, corpus.documents[name].text)
        if span is None:
            hint = "".join(f" It is in {other.document}." for other in places(passage, corpus)[:1])
            raise InputError(f"{question.id}: the passage is not in {name}.{hint}")
        citations.append(Citation(document=name, start=span[0], end=span[1]))
    return citations


def quoted(citation: Citation, corpus: Corpus) -> str:
    """A cited stretch as a test set gives it: in full, or elided if the corpus may not be passed on."""
    text = corpus.documents[citation.document].text
    whole = " ".join(text[citation.start : citation.end].split())
    return whole if corpus.redistribute else quotation(text, citation.start, citation.end)


def places(passage: str, corpus: Corpus) -> list[Citation]:
    """The passage's place in each document that holds it."""
    # Locating is slow, so it is tried only where most of the passage's longest words stand.
    words = sorted(set(re.findall(r"\b[a-z]{4,}\b", passage)), key=lambda word: (-len(word), word))[:8]
    found = []
    for name, document in corpus.documents.items():
        likely = sum(word in document.text for word in words) >= len(words) * 3 // 4
        if likely and (span := locate(passage, document.text)):
            found.append(Citation(document=name, start=span[0], end=span[1]))
    return found
