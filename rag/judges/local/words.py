"""The words of a text that a claim stands or falls on: content words, figures, dates, names and directions."""

import calendar
import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path

import Stemmer

_STEMMER = Stemmer.Stemmer("english")
_VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
FUNCTION_WORDS, NEGATIONS, _FOREIGN, _SHARED = (
    frozenset(_VOCABULARY[name].split()) for name in ("function_words", "negations", "foreign", "shared")
)
MONTHS = frozenset(name for name in calendar.month_name if name)
NUMBER_WORDS = {word: str(value) for word, value in _VOCABULARY["numbers"].items()}
SCALES = {"thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12, "tn": 1e12}
_NAME = re.compile(r"[A-Z][a-z]+(?:(?: of| and| for| the)* [A-Z][a-z]+)+")


def stem(word: str) -> str:
    """British and American spellings share a stem."""
    return _STEMMER.stemWord(re.sub(r"(?<=\w{3})is(?=e[sd]?$|ing$|ation)", "iz", re.sub(r"(?<=\w{3})our", "or", word)))


_SIDES = [[set(map(stem, side.split())) for side in sides] for sides in _VOCABULARY["opposites"]]


@lru_cache(maxsize=20_000)
def tokens(text: str) -> tuple[str, ...]:
    """Lower-case words and figures, in one spelling: `1,200.50%` is `1200.5 percent`, and `six` is `6`."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(c))
    text = re.sub(r"%|\bper cent\b", " percent ", re.sub(r"n['’]t\b", " not", text))
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)(?:st|nd|rd|th)\b|(?<=\b[a-z])\.(?=[a-z]\b)", "", text)
    found = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", text)
    return tuple(f"{float(word):.12g}" if word[0].isdecimal() else NUMBER_WORDS.get(word, word) for word in found)


@lru_cache(maxsize=20_000)
def content(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in tokens(text) if word not in FUNCTION_WORDS)


@lru_cache(maxsize=20_000)
def figures(text: str) -> frozenset[str]:
    """Each number with its scale multiplied in, so that 3 million is not 3 billion."""
    words = tokens(text)
    scaled = zip(words, [*words[1:], ""], strict=False)
    return frozenset(f"{float(word) * SCALES.get(after, 1):.12g}" for word, after in scaled if word[0].isdecimal())


def months(text: str) -> frozenset[str]:
    return MONTHS & set(re.findall(r"[A-Z][a-z]+", re.sub(r"^May (?=[a-z])", "", text)))


def names(text: str, initial: bool = False) -> frozenset[str]:
    """Capitalised words. The first of a sentence counts only with `initial`."""
    pattern = r"\b[A-ZÀ-Þ][^\W\d_]+" if initial else r"(?<=[\w,] )[A-ZÀ-Þ][^\W\d_]+"
    found = [word for word in re.findall(pattern, re.sub(r"\b([A-Z])\.(?=[A-Z]\b)", r"\1", text)) if word not in MONTHS]
    return frozenset(stem(tokens(word)[0]) for word in found if word.isupper() or word.lower() not in FUNCTION_WORDS)


def reversal(claim: str, sentence: str) -> bool:
    """Whether the claim is the sentence but for one word, which is an opposite or a negation."""
    ours, theirs = (set(map(stem, tokens(text))) - {"do", "doe", "did"} for text in (claim, sentence))
    own = ours - theirs
    negates = own <= NEGATIONS and theirs.isdisjoint(NEGATIONS) and tokens(claim)[:1] != ("no",)
    return len(own) == 1 and len(ours) > 3 and (negates or opposed(claim, sentence))


def opposed(claim: str, evidence: str) -> bool:
    """Whether the claim has a word of its own that points one way, and the evidence one that points the other."""
    ours, theirs = set(map(stem, tokens(claim))), set(map(stem, tokens(evidence)))
    only_ours, only_theirs = ours - theirs, theirs - ours
    return any(
        only_ours & one and only_theirs & other and not only_theirs & one
        for up, down in _SIDES
        for one, other in ((up, down), (down, up))
    )


def coverage(words: frozenset[str] | set, text_words: frozenset[str] | set) -> float:
    return len(words & text_words) / len(words) if words else 1.0


def is_english(text: str) -> bool:
    """False only on evidence: another script, or more of another language's commonest words than of English ones."""
    letters = [c for c in text if c.isalpha()]
    if sum(c > "\u024f" for c in letters) > 0.3 * len(letters):
        return False
    words = tokens(text)
    foreign = sum(word in _FOREIGN for word in words)
    return foreign < 2 or foreign <= sum(word in FUNCTION_WORDS - _SHARED for word in words)


@lru_cache(maxsize=2000)
def initials(text: str) -> frozenset[str]:
    """The abbreviations that the text's names could have: `ecb` for the European Central Bank."""
    runs = _NAME.findall(text)
    letters = ["".join(re.findall(r"[A-Z]", run)).lower() for run in runs]
    return frozenset(
        stem(run[start:end]) for run in letters for start in (0, 1) for end in range(start + 2, len(run) + 1)
    )


def initialled(claim: str, text: str) -> frozenset[str]:
    """The words of the claim's names that the text gives only as initials."""
    runs = _NAME.findall(claim)
    return frozenset(word for run in runs if initials(run) & names(text, initial=True) for word in content(run))
