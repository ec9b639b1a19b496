"""Find a quotation in a document."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

ELLIPSIS = re.compile(r"…|\.{3,}|(?:\. ){2,}\.")
# Letters and digits, and the marks that change a figure: 1.5 is not 15, nor is -2 the same as 2.
SIGNIFICANT = re.compile(r"[^\W_]|(?<=\d)\.(?=\d)|(?<![^\s(])[-−](?=\d)")


def locate(passage: str, text: str) -> tuple[int, int] | None:
    """The span in `text` of a full quotation, or of an elided one: `first words … last words`.

    White space, case, accents and punctuation are ignored, since those are what differs between two readings
    of one PDF. The span runs from the first letter or digit to the last. Of several spans the shortest wins.
    """
    parts = [letters for part in ELLIPSIS.split(passage) if (letters := _fold(part)[0])]
    if not parts:
        return None
    letters, positions = _fold_document(text)
    spans = [(positions[start], positions[end - 1] + 1) for start, end in _matches(parts, letters)]
    spans = [span for span in spans if not any(_splits(text, edge, r"\d\d|\d\.\d") for edge in span)]
    # A match inside a word is a last resort, for PDFs that run two words together.
    return min(spans, key=lambda s: (any(_splits(text, edge, r"\w\w") for edge in s), s[1] - s[0]), default=None)


def _matches(parts: list[str], letters: str) -> Iterator[tuple[int, int]]:
    start = letters.find(parts[0])
    while start >= 0:
        end = start
        for part in parts:
            end = letters.find(part, end)
            if end < 0:
                return
            end += len(part)
        yield start, end
        start = letters.find(parts[0], start + 1)


def _splits(text: str, edge: int, unit: str) -> bool:
    return edge > 0 and bool(re.match(unit, text[edge - 1 : edge + 2]))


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
