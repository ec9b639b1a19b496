"""Rules that retype a question as a user might, and leave its figures, dates and negations alone."""

import random
import re
import tomllib
from collections import Counter
from pathlib import Path

from rag.judges.local import words

_LISTS = tomllib.loads(Path(__file__).with_name("perturbations.toml").read_text(encoding="utf-8"))
_MONTHS = {name.lower() for month in words.MONTHS for name in (month, month[:3], month[:4])}
KEPT = {*_LISTS["kept"].split(), *words.NEGATIONS, *words.NUMBER_WORDS, *words.SCALES, *_MONTHS}
_NEIGHBOURS = {
    key: row[max(n - 1, 0) : n] + row[n + 1 : n + 2] for row in _LISTS["keyboard"] for n, key in enumerate(row)
}
_WORD = re.compile(r"(?<![\w'’])[^\W\d_]+(?![\w'’])")
_SYNONYM = re.compile(rf"(?<![\w-])(?:{'|'.join(sorted(_LISTS['synonyms'], key=len, reverse=True))})(?![\w'’-])")
# The marks that are part of a figure or of "didn't" are in the first group.
_MARK = re.compile(r"((?<=\d)[.,:/–-](?=\d)|(?<!\w)[-−.](?=\d)|(?<=n)['’](?=t\b)|[%€$£+<>&])|(['’])|[^\w\s]")
WORDS_A_SLIP = 7


def keeps_meaning(question: str, copy: str) -> bool:
    """Whether the copy has the question's figures, months and negations, and no others."""

    def held(text: str) -> tuple[object, ...]:
        tokens = words.tokens(text)
        months = {word for word in tokens if word.capitalize() in words.MONTHS}
        return words.figures(text), months, Counter(word for word in tokens if word in words.NEGATIONS)

    return held(question) == held(copy)


def typos(question: str, chance: random.Random) -> str:
    """About one word in seven is misspelt, or has a key missed, doubled, swapped or hit beside."""
    free = [word for word in _WORD.finditer(question) if len(word[0]) > 3 and word[0].lower() not in KEPT]
    count = min(max(round(len(question.split()) / WORDS_A_SLIP), 1), len(free))
    for word in sorted(chance.sample(free, count), key=lambda word: -word.start()):
        question = question[: word.start()] + _mistyped(word[0], chance) + question[word.end() :]
    return question


def _mistyped(word: str, chance: random.Random) -> str:
    if misspelt := _LISTS["misspellings"].get(word.lower()):
        return misspelt.capitalize() if word[0].isupper() else misspelt
    at = chance.randrange(1, len(word) - 1)
    head, key, tail = word[:at], word[at], word[at + 1 :]
    beside = chance.choice(_NEIGHBOURS.get(key, key))
    slips = [head + tail, head + key * 2 + tail, head + tail[0] + key + tail[1:], head + beside + tail]
    return chance.choice([slip for slip in slips if slip != word and slip.lower() not in KEPT])


def synonyms(question: str, chance: random.Random) -> str:
    """Every word that the list has. One with a capital is part of a name, unless it opens the question."""
    opening = question[:1].lower() + question[1:]
    copy = _SYNONYM.sub(lambda found: _LISTS["synonyms"][found[0]], opening)
    return question if copy == opening else copy[0].upper() + copy[1:] if question[0].isupper() else copy


def casual(question: str, chance: random.Random) -> str:
    """No capitals and no punctuation."""
    return " ".join(_unmarked(question).lower().split())


def keywords(question: str, chance: random.Random) -> str:
    """What is typed into a search box."""
    split = _unmarked(re.sub(r"['’]s\b", "", question)).split()
    named = [word.lower() not in words.FUNCTION_WORDS or (word.isupper() and len(word) > 1) for word in split]
    return " ".join(word for word, name in zip(split, named, strict=True) if name or word.lower() in KEPT)


def _unmarked(text: str) -> str:
    return _MARK.sub(lambda mark: mark[1] or ("" if mark[2] else " "), text)


RULES = {"typos": typos, "synonyms": synonyms, "casual": casual, "keywords": keywords}
