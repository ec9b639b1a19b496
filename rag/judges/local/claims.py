"""Split a text into claims. Code reads the layout, and the model says which words assert something."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rag.corpus.sentences import sentences
from rag.judges.local.evidence import json_lines, named_cells, pieces
from rag.judges.local.model import Model, Reading
from rag.judges.local.pairs import CLAIM, sentence
from rag.judges.local.text import size
from rag.metrics.citations.marks import without_citations

_FENCE = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)
_TAGGED = re.compile(r"<(\w{1,30})>([^<]*)</\1>")
_BULLET = re.compile(r"(?:[-*+•–>]|\d{1,2}[.)]|step \d+[:.])\s+", re.IGNORECASE)
_RUN_TOGETHER = re.compile(r"\s1[.)] .+\s2[.)] ")
_CONFIDENCE = re.compile(
    r"(?i)\W*(?:confidence|certainty|konfidenz|confiance|confianza|уверенность|置信度)"
    r"(?:[ _]?(?:score|level))?\W*[:=：].{1,24}"
)
_CLAUSE = re.compile(r".+?(?:[,;:] |[，、；：،]|$)")
BARE = 6  # the size of a "Yes." or "Nein.", which is read with the sentence after it
HEADING = 30
SHORT_SENTENCE = 30
ASSERTED = 0.55
ASSERTED_IF_SHORT = 0.4  # "Refunds are allowed." has too few words for the model to be surer
ASSERTED_IN_A_LIST = 0.15  # read alone, a step or an item looks like small talk, and it seldom is


class Sentence(NamedTuple):
    """A sentence that may be a claim. Under a heading such as "Sources" it may be a mere title."""

    heading: str
    text: str
    before: str = ""  # the heading or lead-in above it, and the sentence that it follows
    listed: bool = False

    @property
    def read(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text


def candidates(text: str) -> Iterator[Sentence]:
    """The sentences, list items and table rows of a text, less its headings, questions and confidence figures."""
    heading, lead_in, previous = "", "", ""
    for line in map(str.strip, named_cells(text)):
        bullet = _BULLET.match(line)
        line = line[bullet.end() :] if bullet else line
        if line.startswith(("#", "|")) or (line.endswith(":") and size(line) <= HEADING):
            lead_in, previous = f"{line.strip('#: ')}:", ""
            heading = line.strip("#: ") if size(line) <= HEADING else ""
            continue
        found = _sentences_of(line)
        listed = bool(bullet or _RUN_TOGETHER.search(line))
        for part in found:
            if part.endswith(":"):
                lead_in, previous = part, ""
            elif re.search(r"\w", part) and not (part.endswith(("?", "？")) or _CONFIDENCE.fullmatch(part)):
                yield Sentence(heading if len(found) == 1 else "", part, f"{lead_in} {previous}".strip(), listed)
                previous = part
        if line and not bullet and not line.endswith(":"):
            heading = lead_in = ""


def _sentences_of(line: str) -> list[str]:
    found: list[str] = []
    for text in sentences(line):
        text = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text  # of a list that is run together
        found += pieces(text) if size(text) > CLAIM else [" ".join(text.split())]
    if len(found) > 1 and size(found[0]) <= BARE and not found[0].endswith("!"):
        found[:2] = [f"{found[0]} {found[1]}"]
    return found


@lru_cache(maxsize=2000)
def prose(text: str) -> tuple[Sentence, ...]:
    """The candidates outside blocks of code. What leads into a block is a sentence, and so is a lone heading or row."""
    plain = without_citations(_FENCE.sub("\n", re.sub(r":(?=\s*```)", ".", as_fields(text))))
    whole = (Sentence("", " ".join(plain.split())),) if re.search(r"\w", plain) else ()
    return tuple(candidates(plain)) or whole


def as_fields(text: str) -> str:
    """A reply that is wholly JSON, or wholly in tags, as a line for each field."""
    if text.lstrip().startswith("{"):
        return "\n".join(json_lines(text)) or text
    if _TAGGED.sub("", text).strip():
        return text
    return _TAGGED.sub(lambda field: f"{field[1]}: {field[2].strip().rstrip('.')}.\n", text)


def before(claim: str, text: str) -> str:
    """The heading and the sentence that come before one of a text's claims."""
    return next((one.before for one in prose(text) if one.text.endswith(claim)), "")


def _asserted(candidate: Sentence, reading: Reading) -> str:
    """The sentence from its first clause that asserts something."""
    offset = len(candidate.read) - len(candidate.text)
    if candidate.listed and not candidate.heading:
        least = ASSERTED_IN_A_LIST
    elif size(candidate.read) <= SHORT_SENTENCE:
        least = ASSERTED_IF_SHORT
    else:
        least = ASSERTED
    for clause in _CLAUSE.finditer(candidate.text):
        if reading.belief("asserted", offset + clause.start(), offset + clause.end()) >= least:
            return candidate.text[clause.start() :]
    return ""


def _claims(read: list[tuple[Sentence, Reading]], code: list[str]) -> list[str]:
    """A text that does not decline says something. "Ask at the desk" may be small talk, or the whole answer."""
    found = [text for one, reading in read if (text := _asserted(one, reading))] + code
    if found or not read:
        return list(dict.fromkeys(found))
    return [max((one.text for one, _ in read), key=size)]


def split(texts: list[str], model: Model) -> list[list[str]]:
    """The claims of texts that don't decline, in their own words. A block of code is one claim."""
    proposed = list(map(prose, texts))
    readings = iter(model.read("small", [sentence(one.read) for found in proposed for one in found], "Finding claims"))
    read = [[(one, next(readings)) for one in found] for found in proposed]
    blocks = [[" ".join(block.split()) for block in _FENCE.findall(text) if block.strip()] for text in texts]
    return list(map(_claims, read, blocks))
