"""Find the few sentences of a passage that could support a claim, and measure what the words alone say."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from rag.corpus.sentences import sentences
from rag.judges.local import words
from rag.judges.local.words import content, coverage

PIECE_WORDS = 60
WINDOW_WORDS = 90
SHORTLIST = 10
FEW_OF, FEW_SHARE = 4, 0.4
_LEAD = re.compile(r"^(?:(?:In|At|On|By|During|According to|Speaking) [^,]{3,90}, |In (?:[A-Z][a-z]+ )?\d{4} (?!and))+")
_LEANS_BACK = re.compile(r"(?:It|Its|They|Their|This|These|That|Those|He|She|His|Her|Such)\b")
_HEADER = re.compile(r"\d\d? [A-Z][a-z]+ \d{4}\b")

Cosine = Callable[[str, str], float]


@dataclass
class Check:
    """A claim, and the window of one passage that it is checked against."""

    claim: str
    passage: int
    window: str = ""
    best: str = ""
    missing: str = ""  # a figure, month or name of the claim that the passage lacks
    conflict: str = ""  # what the best sentence has in its place
    reversed: bool = False
    in_sentence: float = 0.0
    new_words: float = 0.0  # the share of the claim's words, less the question's, that the passage has
    features: dict[str, float] = field(default_factory=dict)


@lru_cache(maxsize=2000)
def pieces(passage: str) -> tuple[str, ...]:
    """The passage's sentences. An overlong one is read in overlapping parts."""
    found = []
    for sentence in sentences(passage):
        split = sentence.split()
        starts = (
            range(0, max(len(split) - PIECE_WORDS // 3, 1), PIECE_WORDS * 2 // 3) if len(split) > WINDOW_WORDS else []
        )
        found += [" ".join(split[start : start + PIECE_WORDS]) for start in starts] or [" ".join(split)]
    return tuple(found)


def hypothesis(claim: str, question: str, passage: str) -> str:
    """The claim less an opening that repeats the question ("In June 2025,"), unless the passage is dated too."""
    lead = _LEAD.match(claim)
    if not lead or len(claim) - lead.end() < 10 or not content(lead[0]) <= content(f"{question} speech"):
        return claim
    dates = words.months(lead[0])
    if dates and _HEADER.match(passage) and not dates & words.months(passage):
        return claim
    rest = claim[lead.end() :]
    return claim if len(words.months(question)) > 1 and dates & words.months(passage) else rest[0].upper() + rest[1:]


def shortlist(claim: str, passage: str) -> list[str]:
    """Every sentence is read; those that share most words with the claim go on to be embedded."""
    return sorted(pieces(passage), key=lambda piece: -len(content(claim) & content(piece)))[:SHORTLIST]


def closeness(claim: str, piece: str, cosine: Cosine) -> float:
    return (coverage(content(claim), content(piece)) + cosine(claim, piece)) / 2


def examine(claim: str, question: str, passages: list[str], number: int, borrow: bool, cosine: Cosine) -> Check:
    """With `borrow`, the window may take sentences from the other passages, for a claim that joins two of them."""
    passage = passages[number]
    own = shortlist(claim, passage)
    if not own:
        return Check(claim, number)
    best = max(own, key=lambda piece: closeness(claim, piece, cosine))
    sources = [passage, *(other for other in passages if borrow and other is not passage)]
    order = [piece for source in sources for piece in pieces(source)]
    chosen, at = [best], order.index(best)
    if at and _LEANS_BACK.match(best):
        chosen.append(order[at - 1])
    while len(chosen) < 4 and (left := content(claim) - content(" ".join(chosen))):
        room = WINDOW_WORDS - len(" ".join(chosen).split())
        gains = {
            piece: len(left & content(piece)) * (1.5 if abs(n - at) == 1 else 1)
            + coverage(content(claim), content(piece))
            for n, piece in enumerate(order)
            if left & content(piece) and len(piece.split()) <= max(room, 25 * (room > 0))
        }
        if not gains:
            break
        chosen.append(max(gains, key=gains.__getitem__))
    window = " ".join(sorted(chosen, key=order.index))
    check = Check(claim, number, window, best)
    whole = "\n".join(sources)
    _guard(check, question, whole)
    check.in_sentence = coverage(content(claim), content(best))
    check.new_words = coverage(content(claim) - content(question) or content(claim), content(passage))
    check.reversed = words.reversal(claim, best)
    check.features = _features(check, content(whole) | content(question), question) | {"cosine": cosine(claim, best)}
    return check


def _is_year(figure: str) -> bool:
    return bool(re.fullmatch(r"(?:1[6-9]|20)\d\d", figure))


def _guard(check: Check, question: str, whole: str) -> None:
    """A figure, month or name that the passage lacks is never supported, whatever a model makes of it."""
    claim = check.claim
    spelled = words.figures(claim) - words.figures(" ".join(re.findall(r"[\d.,]+ ?\w*", claim)))
    absent = words.figures(claim) - words.figures(whole)
    others = words.figures(check.best) - words.figures(claim)
    rivals = {other for other in others if any(_is_year(other) == _is_year(figure) for figure in absent)}
    # A figure that the question gave, or a count in words, needs no support unless the evidence has another.
    figures = absent if rivals else absent - words.figures(question) - spelled
    months = words.months(claim) - {month for month in words.MONTHS if month[:3] in whole}
    rival_months = words.months(check.best) - words.months(claim)
    known = f"{whole}\n{question}"
    names = words.names(claim) - content(known) - set(words.tokens(known)) - words.initials(whole)
    names = frozenset(name for name in names if name[:4] not in whole.lower()) - words.initialled(claim, whole)
    rival_names = words.names(check.best) - set(map(words.stem, words.tokens(claim)))
    for missing, rival in (
        (figures, rivals),
        (months if rival_months else months - words.months(question), rival_months),
        (names if rival_names else set(), rival_names),
    ):
        if missing and not check.missing:
            check.missing, check.conflict = ", ".join(sorted(missing)), ", ".join(sorted(rival))


def _features(check: Check, known: frozenset[str], question: str) -> dict[str, float]:
    said = content(check.claim)
    return {
        "in_passage": coverage(said, known),
        "absent": min(len(said - known), 8) / 8,
        "has_figure": float(bool(words.figures(check.claim) - words.figures(question))),
        "opposed": float(words.opposed(check.claim, check.best)),
        # An entailment model is easily content with a claim that mostly repeats the question.
        "few": float(len(said - content(question)) >= FEW_OF and check.new_words < FEW_SHARE),
    }
