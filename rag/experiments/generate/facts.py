"""The sentences of a corpus that are worth asking about."""

import itertools
import math
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from rag.corpus import Corpus, Document
from rag.corpus.sentences import sentence_spans
from rag.experiments import words
from rag.records.schema import Citation

Embed = Callable[[list[str]], np.ndarray]
SHORTEST, LONGEST = 9, 45
TITLE_WORDS = 12
APART = 200  # characters between two facts of one document, for them to count as two passages
SHORTLIST, RELATED, REPEATS = 8, 0.45, 0.8
_LEANS_BACK = re.compile(
    r"(?:[\w ]{1,50}, )?(?:(?:But|And|So|In|For|At|By|With all|[\w ]{1,20} of) )?"
    r"(?:it|its|they|their|this|these|that|those|he|she|his|her|such|both|as (?:he|she|they)|thus|another|other|also|"
    r"finally|first|second|third|then|later|here|meaning|welcome)\b",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"\b(?:because|so that|means that|(?:due|owing|in order|leads?|led|designed|intended|aims?|so as) to|"
    r"result(?:s|ed)? (?:in|of|from)|cause[sd]|driven by|allows?|helps?|enables?|by [a-z]{3,}ing (?:the|a|an))\b"
)
_CHATTER = re.compile(r"(?i)\b(?:i|me|my|you|your|thank\w*|today|chart|figure \d|slide|table \d)\b|\?|https?:|\|")


@dataclass(frozen=True)
class Fact:
    """An `abstract` one gives a reason. Any other has a figure or a name."""

    document: str
    start: int
    end: int
    text: str
    abstract: bool

    @property
    def citation(self) -> Citation:
        return Citation(document=self.document, start=self.start, end=self.end)


def subject_of(document: Document) -> str:
    """Its title, or a first line that reads as one, or its file's name."""
    line = document.text.lstrip().partition("\n")[0].strip("# ")
    heading = line if len(line.split()) <= TITLE_WORDS and not line.endswith((".", ",", ":")) else ""
    return document.title or heading or re.sub(r"[_-]+", " ", PurePath(document.name).stem)


def explains(sentence: str) -> bool:
    return bool(_EXPLAINS.search(sentence))


def facts_in(document: Document) -> Iterator[Fact]:
    """Only sentences that make sense without the one before."""
    for start, end in sentence_spans(document.text):
        text = document.text[start:end].rstrip()
        whole = SHORTEST <= len(text.split()) <= LONGEST and not text[0].islower() and text.endswith((".", "”", '"'))
        if whole and not _LEANS_BACK.match(text) and not _CHATTER.search(text):
            abstract = explains(text)
            if abstract or words.figures(text) or len(words.names(text)) > 1:
                yield Fact(document.name, start, start + len(text), " ".join(text.split()), abstract)


def in_turn(groups: Iterable[Iterable[Any]]) -> Iterator[Any]:
    """The first of each group, then the second of each, and so on."""
    return (one for turn in itertools.zip_longest(*groups) for one in turn if one is not None)


def shuffled(groups: list[list[Any]], seed: int) -> list[list[Any]]:
    """The groups in a random order, and each group too."""
    chance = random.Random(seed)
    order = list(groups)
    chance.shuffle(order)
    for group in groups:
        chance.shuffle(group)
    return order


class Facts:
    """Hands out each fact once."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        groups = shuffled([list(facts_in(document)) for document in corpus.documents.values()], seed)
        for group in groups:
            group.sort(key=lambda fact: not words.figures(fact.text))  # those with a figure are the most checkable
        self._left = {
            kind: dict.fromkeys(in_turn([fact for fact in group if fact.abstract == kind] for group in groups))
            for kind in (False, True)
        }
        self._with_word: dict[str, list[Fact]] = defaultdict(list)
        for fact in itertools.chain(*self._left.values()):
            for word in words.content(fact.text):
                self._with_word[word].append(fact)
        self.count = sum(map(len, self._left.values()))

    def draw(self, abstract: bool, n: int) -> list[Fact]:
        """From one document after another."""
        drawn = list(itertools.islice(self._left[abstract], max(n, 0)))
        for fact in drawn:
            del self._left[abstract][fact]
        return drawn

    def partner(self, fact: Fact, embed: Embed) -> Fact | None:
        """The nearest fact that has not been handed out."""
        if other := self.nearest(fact, embed, lambda other: other in self._left[other.abstract]):
            del self._left[other.abstract][other]
        return other

    def nearest(self, fact: Fact, embed: Embed, allowed: Callable[[Fact], bool]) -> Fact | None:
        """A related fact in another passage that does not just repeat this one."""
        said, shared = words.content(fact.text), defaultdict[Fact, float](float)
        for word in sorted(said):
            for other in self._with_word[word]:
                near = other.document == fact.document and abs(other.start - fact.start) < APART
                if allowed(other) and not near:
                    shared[other] += math.log(self.count / len(self._with_word[word])) ** 2
        shortlist = sorted(shared, key=shared.__getitem__, reverse=True)[:SHORTLIST]
        vectors = embed([fact.text, *(other.text for other in shortlist)])
        for cosine, other in sorted(zip(vectors[1:] @ vectors[0], shortlist, strict=True), key=lambda pair: -pair[0]):
            if RELATED <= cosine < REPEATS and len(said & words.content(other.text)) < 0.6 * len(said):
                return other
        return None
