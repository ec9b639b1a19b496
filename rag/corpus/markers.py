"""The marker that stands for a copied stretch of text in a saved record.

    ⟦first four words … last four words | document | start-end | checksum | edits⟧

The checksum tells whether the document still reads the same there. The edits, if any, say how the copy differed
from it in case, white space and punctuation. A literal ⟦ is written twice.
"""

import json
import re
import zlib
from collections.abc import Callable
from urllib.parse import quote, unquote

WORD = re.compile(r"([^\W_]+)")
SHOWN_WORDS = 4
OPENING = "⟦"
MARKER = re.compile(
    r"⟦(?P<words>[^⟦⟧|]+ … [^⟦⟧|]+) \| (?P<document>[^⟦⟧|]+) \| (?P<start>[0-9]{1,10})-(?P<end>[0-9]{1,10})"
    r" \| (?P<checksum>[0-9a-f]{8})(?: \| (?P<edits>\{[^⟦⟧]*\}))?⟧"
)
ESCAPE_OR_MARKER = re.compile(f"⟦⟦|{MARKER.pattern}")
# Naming the change keeps the word itself out of the marker.
CASES: dict[str, Callable[[str], str]] = {"U": str.upper, "L": str.lower, "C": str.capitalize, "S": str.swapcase}


def is_elided(text: str) -> bool:
    """Whether the text holds a marker."""
    return any(found["words"] for found in ESCAPE_OR_MARKER.finditer(text))


def elided_documents(text: str) -> list[str]:
    """The documents that the text's markers stand for."""
    return sorted({unquote(found["document"]) for found in ESCAPE_OR_MARKER.finditer(text) if found["words"]})


def readable(text: str) -> str:
    """The text with each marker as `first words … last words`, for display without the corpus."""
    return replace_markers(text, lambda marker: marker["words"])


def replace_markers(text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    if OPENING not in text:
        return text
    return ESCAPE_OR_MARKER.sub(lambda found: replacement(found) if found["words"] else "⟦", text)


def escape(text: str) -> str:
    return text.replace("⟦", "⟦⟦")


def short_checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8')):08x}"


def write_marker(copy: str, source: str, document: str, start: int) -> str:
    """The marker for `copy`, which has the same words as `source`, the text at `start` in `document`."""
    words = re.sub("[⟦⟧|…]", " ", copy).split()
    fields = [
        " ".join([*words[:SHOWN_WORDS], "…", *words[-SHOWN_WORDS:]]),
        quote(document, safe="/ "),
        f"{start}-{start + len(source)}",
        short_checksum(source),
    ]
    if edits := _edits(source, copy):
        encoded = json.dumps(edits, ensure_ascii=False, separators=(",", ":"))
        fields.append(encoded.replace("⟦", r"\u27e6").replace("⟧", r"\u27e7"))
    return f"⟦{' | '.join(fields)}⟧"


def _edits(source: str, copy: str) -> dict[int, str]:
    """Changes by piece, where odd pieces are words and even ones the gaps between them."""
    edits = {}
    for index, (old, new) in enumerate(zip(WORD.split(source), WORD.split(copy), strict=True)):
        if old != new:
            names = [name for name, change in CASES.items() if change(old) == new]
            edits[index] = names[0] if names else f"={new}"
    return edits


def apply_edits(source: str, edits: str | None) -> str:
    """The copy that a marker's edits describe, or `source` if someone has damaged them."""
    pieces = WORD.split(source)
    try:
        for index, edit in json.loads(edits or "{}").items():
            pieces[int(index)] = CASES[edit](pieces[int(index)]) if edit in CASES else edit[1:]
        return "".join(pieces)
    except (ValueError, LookupError, TypeError):
        return source
