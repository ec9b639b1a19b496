"""How an answer reads, measured with no model."""

import re

from rag.corpus.sentences import sentences
from rag.metrics.score import Score


def conciseness(answer: str, reference: str) -> Score:
    """The reference's length over the answer's, in words, and 1 for an answer that is no longer."""
    return min(len(reference.split()) / max(len(answer.split()), 1), 1.0)


def readability(answer: str) -> Score:
    """Flesch's reading ease over 100, with syllables counted as groups of vowels."""
    words = re.findall(r"[a-z]+(?:['’][a-z]+)?", answer.lower())
    if not words:
        return "the answer has no words"
    syllables = sum(max(len(re.findall(r"[aeiouy]+", re.sub(r"(?<=[^l])e$", "", word))), 1) for word in words)
    ease = 206.835 - 1.015 * len(words) / len(sentences(answer)) - 84.6 * syllables / len(words)
    return min(max(ease / 100, 0.0), 1.0)
