"""How far an answer's claims are backed: by the chunks, or failing that by the reference."""

from rag.metrics.formulas import answer_claims, reference_claims
from rag.records.schema import Item


def backing(item: Item) -> list[float]:
    """The judge's belief in each claim that was checked against the chunks."""
    checked = [(claim.context, claim.other) for claim in answer_claims(item) if claim.context]
    return [
        chunks.score if chunks.supported or not other else max(chunks.score, other.score) for chunks, other in checked
    ]


def may_be_a_guess(item: Item) -> bool:
    """With nothing retrieved, a fluent guess can seem to agree with the reference."""
    return bool(item.references) and item.chunks == []


def best_point(item: Item) -> list[float]:
    """For what may be a guess: the belief that it shares a point with the reference."""
    beliefs = [claim.other.score for claim in (*reference_claims(item), *answer_claims(item)) if claim.other]
    return [max(beliefs)] if beliefs and may_be_a_guess(item) else []


def unbacked(item: Item) -> int:
    """How many claims the judge finds in neither."""
    return sum(belief < 0.5 for belief in backing(item))
