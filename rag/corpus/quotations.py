"""Find a quotation in a document."""

import bisect
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

ELLIPSIS = re.compile(r"…|\.{3,}|(?:\. ){2,}\.")
# Letters and digits, and the marks that change a figure: 1.5 is not 15, nor is -2 the same as 2.
SIGNIFICANT = re.compile(r"[^\W_]|(?<=\d)\.(?=\d)|(?<![^\s(])[-−](?=\d)")
# What a reader of the rendered page never sees: the target of a link, a footnote's mark, a tag, an entity's name.
UNSEEN = re.compile(
    r"(?<=\])\((?:[^()\n]|\([^()\n]*+\))*+\)|(?<=\])\[[^\[\]\n]*+\]|\[\^\w++\]|</?[A-Za-z][^<>]*+>|&#?\w++;"
)
ENDINGS_TRIED = 5
LONGEST_COMPARED = 200


@lru_cache(maxsize=1024)
def locate(passage: str, text: str) -> tuple[int, int] | None:
    """The span in `text` of a full quotation, or of an elided one: `first words … last words`.

    White space, case, accents and punctuation are ignored, since those are what differs between two readings
    of one PDF. The span runs from the first letter or digit to the last. Of several spans the shortest wins.
    """

    def rank(span: tuple[int, int]) -> tuple[bool, int]:
        # A match inside a word is a last resort, for PDFs that run two words together.
        return any(_splits(text, edge, r"\w\w") for edge in span), span[1] - span[0]

    span = min(occurrences(passage, text), key=rank, default=None)
    return span or min(occurrences(_as_seen(passage), _as_seen(text)), key=rank, default=None)


def nearest_passage(passage: str, text: str) -> tuple[float, str]:
    """How alike the likest stretch of `text` is, from 0 to 100, and that stretch in whole words."""
    from rapidfuzz import fuzz

    text = " ".join(re.sub(r"[][]", "", _as_seen(text)).split())
    found = fuzz.partial_ratio_alignment(" ".join(passage.split())[:LONGEST_COMPARED], text)
    if found is None:
        return 0, ""
    before, after = text[: found.dest_start][-30:].rpartition(" ")[2], text[found.dest_end :][:30].partition(" ")[0]
    return found.score, (before + text[found.dest_start : found.dest_end] + after).strip()


@lru_cache(maxsize=64)
def _as_seen(text: str) -> str:
    """Markup is blanked and not cut, so that positions stay the same."""
    return UNSEEN.sub(lambda found: " " * len(found[0]), text)


def quotation(text: str, start: int, end: int) -> str:
    """The stretch as `first words … last words`, with as few of them as lead back to it."""
    words = text[start:end].split()
    whole = " ".join(words)
    inside = locate(whole, text[start:end])
    for count in range(5, len(words) // 2):
        short = " ".join([*words[:count], "…", *words[-count:]])
        if inside and locate(short, text) == (start + inside[0], start + inside[1]):
            return short
    return whole


def occurrences(passage: str, text: str) -> Iterator[tuple[int, int]]:
    """Every span that the quotation could stand for."""
    parts = [letters for part in ELLIPSIS.split(passage) if (letters := _fold(part)[0])]
    if not parts:
        return
    letters, positions = _fold_document(text)
    for start, end in _matches(parts, letters):
        span = positions[start], positions[end - 1] + 1
        if not any(_splits(text, edge, r"\d\d|\d\.\d|\.\d(?<=\d\.\d)") for edge in span):
            yield span


def _matches(parts: list[str], letters: str) -> Iterator[tuple[int, int]]:
    places = {part: list(_find_all(part, letters)) for part in set(parts)}

    def following(part: str, start: int, count: int) -> list[int]:
        first = bisect.bisect_left(places[part], start)
        return places[part][first : first + count]

    for start in places[parts[0]]:
        end = start + len(parts[0])
        if len(parts) == 1:
            yield start, end
            continue
        for part in parts[1:-1]:
            if not (found := following(part, end, 1)):
                return
            end = found[0] + len(part)
        for last in following(parts[-1], end, ENDINGS_TRIED):
            yield start, last + len(parts[-1])


def _find_all(part: str, letters: str) -> Iterator[int]:
    start = 0
    while (start := letters.find(part, start)) >= 0:
        yield start
        start += 1


def _splits(text: str, edge: int, unit: str) -> bool:
    return edge > 0 and bool(re.compile(unit).match(text, edge - 1))


def _fold(text: str) -> tuple[str, list[int]]:
    """The significant characters in one case and without accents, and the position of each."""
    letters, positions = [], []
    for found in SIGNIFICANT.finditer(text):
        for letter in unicodedata.normalize("NFKD", found[0].replace("−", "-")).casefold():
            if not unicodedata.combining(letter):
                letters.append(letter)
                positions.append(found.start())
    return "".join(letters), positions


_fold_document = lru_cache(maxsize=64)(_fold)
