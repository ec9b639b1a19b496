"""What sets an unpublished run apart, so that nobody takes its scores for the study's."""

from rag.config import flatten
from rag.records.schema import Record


def badges(record: Record, published: Record | None, test_set_hash: str) -> list[str]:
    """`published` is the published run of the same phase, or failing that of any phase."""
    own = record.provenance
    facts = {
        "answers made elsewhere": record.phase is None,
        "partial": len(record.items) < own.test_set_size,
        "retrieval only": bool(record.items) and all(row.answer is None and row.error is None for row in record.items),
        "another test set": own.test_set_hash != test_set_hash,
    }
    if published:
        facts |= _differences(record, published)
    found = [record.label, *(badge for badge, holds in facts.items() if holds)]
    return list(dict.fromkeys(filter(None, found))) or ["unpublished"]


def _differences(record: Record, published: Record) -> dict[str, bool]:
    own, theirs = record.provenance, published.provenance
    same_name = own.corpus == theirs.corpus
    return {
        "newer": record.phase == published.phase and record.created > published.created,
        "another corpus": bool(own.corpus) and not same_name,
        # A copy downloaded from the publisher never matches to the letter.
        "slightly different text": same_name and own.corpus_hash != theirs.corpus_hash,
        "another generator": record.phase is not None and _generator(record) != _generator(published),
        "another judge": bool(own.judge) and own.judge != theirs.judge,
    }


def _generator(record: Record) -> object:
    return flatten(record.config).get("generator.model")
