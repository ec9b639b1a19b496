"""The two texts that the model reads for each task. Training and judging both build them here."""

from rag.judges.local.evidence import excerpt
from rag.judges.local.text import clip

Pair = tuple[str, str]
QUESTION, REPEATED_QUESTION = 240, 130
ANSWER, REFERENCE, CLAIM = 620, 420, 500
ANY_QUESTION = "What happened?"  # after no question at all, the model takes a statement for a refusal


def answered(question: str, text: str, most: int = QUESTION) -> str:
    return f"{clip(question, most)} Answer: {text}"


def reply(question: str, answer: str, reference: str = "") -> Pair:
    """For whether an answer declines, and whether it is correct or, with no reference, relevant."""
    question = question.strip() or ANY_QUESTION
    said = answered(question, excerpt(answer, reference, question, ANSWER))
    if not reference:
        return said, "The question is answered."
    return said, answered(question, excerpt(reference, "", question, REFERENCE), REPEATED_QUESTION)


def support(question: str, claim: str, evidence: str) -> Pair:
    """For whether the evidence bears out the claim, which ends the second text."""
    asked = f"({clip(question, REPEATED_QUESTION)}) " if question.strip() else ""
    return evidence, asked + clip(claim, CLAIM)


def sentence(text: str) -> Pair:
    """For which words of a sentence assert something."""
    return "Claim?", clip(text, CLAIM)
