"""Decide for the generator when to decline. Left to itself, a small model declines nearly always or never."""

from rag.config import Settings
from rag.models.cache import CallCache
from rag.models.encoders import extracts, relevance
from rag.records.schema import Chunk

REFUSAL = "I don't know. The documents do not answer this question."


def answerable(question: str, subject: str, chunks: list[Chunk], settings: Settings, cache: CallCache) -> bool:
    """Whether the reader's best margin, plus the reranker's best score if there is one, reaches the threshold."""
    if not chunks:
        return False
    needed = settings.abstention.threshold
    if settings.retrieval.reranker:
        needed -= max(relevance(settings.retrieval.reranker, [(question, chunk.headed) for chunk in chunks], cache))
    # One chunk at a time, since the first is usually enough.
    return any(
        extracts(settings.abstention.reader, [(subject, chunk.text)], cache)[0].margin >= needed for chunk in chunks
    )
