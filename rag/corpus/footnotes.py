"""Remove footnote numbers that are stuck to the word before them."""

import re

AFTER_SENTENCE = re.compile(
    r"(?P<end>\b[^\W\d_]*[a-z]{3}[\"'”’)]?[.?!][\"'”’)]?)\d{1,2}(?= [\"“]?[A-Z]|$)",
    re.MULTILINE,
)
ABBREVIATIONS = {"art.", "chap.", "fig.", "para.", "rev.", "sec.", "ver.", "vol."}
# Here a number might as well belong to the word (tier1) or the figure (2030.1), so it takes a note to prove it.
AFTER_WORD = re.compile(
    r"(?:(?<=[a-z]{3})|(?<=[a-z]{2}[.,;:?!\"”’)])|(?<=[.?!\"”’)]{2})|(?<=\b(?:19|20)\d\d\.))"
    r"(\d{1,2})(?=[.,;:]?(?:\s|$))"
)
NOTE = re.compile(r"^(\d{1,2}) (?=\S)", re.MULTILINE)


def drop_footnote_marks(text: str) -> str:
    """The text without its footnote numbers. The notes stay, labelled [1], [2] and so on."""
    return AFTER_SENTENCE.sub(_unless_abbreviation, _drop_marks_with_notes(text))


def _unless_abbreviation(mark: re.Match[str]) -> str:
    return mark[0] if mark["end"].lower() in ABBREVIATIONS else mark["end"]


def _drop_marks_with_notes(text: str) -> str:
    starts = [note.start() for note in NOTE.finditer(text) if note[1] == "1"]
    if not starts or starts[-1] < len(text) / 2:
        return text
    body, notes = text[: starts[-1]], text[starts[-1] :]
    found = 0

    def drop_if_next(mark: re.Match[str]) -> str:
        nonlocal found
        if int(mark[1]) != found + 1 or not re.search(rf"(?<!\d){mark[1]} ", notes):
            return mark[0]
        found += 1
        return ""

    body = AFTER_WORD.sub(drop_if_next, body)
    return body + NOTE.sub(r"[\1] ", notes) if found else text
