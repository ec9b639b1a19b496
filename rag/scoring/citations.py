"""Retrieval scores that need no judge: the chunks against the passages that the test set cites."""

from rag.records.schema import CITATION_METRICS, Chunk, Citation, Item
from rag.scoring.score import NO_CHUNKS, NOT_IN_CORPUS, UNREPORTED, Score, share


def citation_scores(item: Item) -> dict[str, Score]:
    if item.unanswerable:
        return dict.fromkeys(CITATION_METRICS, NOT_IN_CORPUS)
    if item.chunks is None:
        return dict.fromkeys(CITATION_METRICS, UNREPORTED)
    if not item.citations:
        return dict.fromkeys(CITATION_METRICS, "the question cites no passage")
    covered = [coverage(citation, item.chunks) >= 0.5 for citation in item.citations]
    overlaps = [any(chunk.overlap(citation) for citation in item.citations) for chunk in item.chunks]
    return {
        "source_hit": float(all(covered)),
        "reciprocal_rank": 1 / (overlaps.index(True) + 1) if any(overlaps) else 0.0,
        "retrieval_precision": share(overlaps, if_empty=NO_CHUNKS),
        "retrieval_recall": sum(covered) / len(covered),
    }


def coverage(citation: Citation, chunks: list[Chunk]) -> float:
    """The share of the passage's characters that lie in some chunk."""
    inside: set[int] = set()
    for chunk in chunks:
        if chunk.overlap(citation):
            inside.update(range(max(chunk.start or 0, citation.start), min(chunk.end or 0, citation.end)))
    return len(inside) / max(citation.end - citation.start, 1)
