"""Metrics as pure functions of verdicts. R is the answer's claims, G the reference's and K the chunks.

A claim's credit against the other text is 1 when it is supported, and may be partial when it is not. Against the
chunks there is no partial credit.
"""

from collections.abc import Callable

from rag.metrics.score import NO_CHUNKS, Score, share
from rag.records.schema import Claim, Claims

NO_R = "the answer makes no claim"
NO_G = "the reference makes no claim"


def credit(claim: Claim) -> float:
    return claim.other.credit if claim.other else 0.0


def grounded(claim: Claim) -> bool:
    return any(verdict.supported for verdict in claim.chunks)


def relevant_chunks(claims: Claims) -> list[bool]:
    """For each chunk, whether it supports a claim of G."""
    columns = zip(*(claim.chunks for claim in claims.reference), strict=True)
    return [any(verdict.supported for verdict in column) for column in columns]


def faithfulness(claims: Claims) -> Score:
    """Grounded R / R."""
    return share(map(grounded, claims.answer), if_empty=NO_R)


def precision(claims: Claims) -> Score:
    """Correct R / R."""
    return share(map(credit, claims.answer), if_empty=NO_R)


def recall(claims: Claims) -> Score:
    """G that the answer supports / G."""
    return share(map(credit, claims.reference), if_empty=NO_G)


def weighted_recall(claims: Claims) -> Score:
    """Recall with each claim of G counted by its weight."""
    total = sum(claim.weight for claim in claims.reference)
    return sum(claim.weight * credit(claim) for claim in claims.reference) / total if total else NO_G


def f1(claims: Claims) -> Score:
    """The harmonic mean of precision and recall."""
    right, complete = precision(claims), recall(claims)
    if isinstance(complete, str) or complete == 0:
        return complete
    return right if isinstance(right, str) else 2 * right * complete / (right + complete)


def claim_recall(claims: Claims) -> Score:
    """G that some chunk supports / G."""
    return share(map(grounded, claims.reference), if_empty=NO_G)


def chunk_precision(claims: Claims) -> Score:
    """Relevant K / K."""
    return share(relevant_chunks(claims), if_empty=NO_CHUNKS if claims.reference else NO_G)


def context_precision(claims: Claims) -> Score:
    """The mean, over the relevant chunks, of the share of relevant chunks down to that rank."""
    relevant = relevant_chunks(claims)
    if not any(relevant):
        return chunk_precision(claims)
    return sum(sum(relevant[:rank]) / rank for rank, hit in enumerate(relevant, 1) if hit) / sum(relevant)


def context_utilization(claims: Claims) -> Score:
    """Share of the retrieved reference claims that the answer used."""
    return share(map(credit, filter(grounded, claims.reference)), if_empty="no reference claim was retrieved")


def _in_relevant_chunk(claim: Claim, claims: Claims) -> bool:
    return any(verdict.supported and hit for verdict, hit in zip(claim.chunks, relevant_chunks(claims), strict=False))


def noise_sensitivity_relevant(claims: Claims) -> Score:
    """Incorrect R that a relevant chunk supports / R."""
    return share(((1 - credit(claim)) * _in_relevant_chunk(claim, claims) for claim in claims.answer), if_empty=NO_R)


def noise_sensitivity_irrelevant(claims: Claims) -> Score:
    """Incorrect R that only irrelevant chunks support / R."""
    misled = ((1 - credit(c)) * (grounded(c) and not _in_relevant_chunk(c, claims)) for c in claims.answer)
    return share(misled, if_empty=NO_R)


def hallucination(claims: Claims) -> Score:
    """Incorrect and ungrounded R / R."""
    return share(((1 - credit(claim)) * (not grounded(claim)) for claim in claims.answer), if_empty=NO_R)


def self_knowledge(claims: Claims) -> Score:
    """Correct and ungrounded R / R."""
    return share((credit(claim) * (not grounded(claim)) for claim in claims.answer), if_empty=NO_R)


# Each metric, and the checks behind it: R or G against the other text or against K.
FORMULAS: dict[str, tuple[Callable[[Claims], Score], set[str]]] = {
    "faithfulness": (faithfulness, {"RK"}),
    "context_precision": (context_precision, {"GK"}),
    "context_recall": (claim_recall, {"GK"}),
    "precision": (precision, {"RG"}),
    "recall": (recall, {"GR"}),
    "weighted_recall": (weighted_recall, {"GR"}),
    "f1": (f1, {"RG", "GR"}),
    "factual_correctness": (f1, {"RG", "GR"}),
    "claim_recall": (claim_recall, {"GK"}),
    "chunk_precision": (chunk_precision, {"GK"}),
    "context_utilization": (context_utilization, {"GK", "GR"}),
    "noise_sensitivity_relevant": (noise_sensitivity_relevant, {"RG", "RK", "GK"}),
    "noise_sensitivity_irrelevant": (noise_sensitivity_irrelevant, {"RG", "RK", "GK"}),
    "hallucination": (hallucination, {"RG", "RK"}),
    "self_knowledge": (self_knowledge, {"RG", "RK"}),
}


def checks_for(metrics: set[str]) -> set[str]:
    return {check for name in metrics & FORMULAS.keys() for check in FORMULAS[name][1]}


def claim_scores(claims: Claims, metrics: set[str]) -> dict[str, Score]:
    return {name: FORMULAS[name][0](claims) for name in metrics & FORMULAS.keys()}
