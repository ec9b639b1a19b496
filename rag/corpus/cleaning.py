"""Turn untidy text into paragraphs of plain prose, and leave tidy text as it is.

The steps are: mend characters, drop what a PDF's pages left, join hard-wrapped lines, and drop footnote numbers.
Records hold positions in the cleaned text, so a change in what any step does makes a new corpus of an old one.
"""

import re
import unicodedata
from collections import Counter
from itertools import groupby, pairwise
from statistics import median

from rag.corpus import cbi
from rag.corpus.reading import unix_lines

CHARACTERS = str.maketrans(
    {"\ufb00": "ff", "\ufb01": "fi", "\ufb02": "fl", "\ufb03": "ffi", "\ufb04": "ffl"}
    | {"\f": "\n\n", "\u2029": "\n\n", "\v": "\n", "\x85": "\n", "\u2028": "\n"}
    | dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u200a\u202f", " ")
)
INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u2060\ufeff\ue000-\uf8ff]")
LOST_LIGATURE = re.compile(r"\0(?=[a-z])")
# In English the letters that follow tell "fl" from "fi": (fl)ood, in(fl)ation, but (fi)scal, quanti(fi)able.
AFTER_FL = re.compile(r"[ouy]|a(?!bl|t\b|sco|n[ct]\b|nce)|i(?:ct|ght|p|ck|er|es)|e(?:ct|x|e|dg|sh|w)")
CODE_BLOCK = re.compile(r"(^```.*?^```[^\n]*)", re.MULTILINE | re.DOTALL)

LOOSE_NUMBERS = re.compile(r"\s*(?:\[\d{1,3}\]|\d{1,3})(?:,? (?:\[\d{1,3}\]|\d{1,3}))*,?")
PAGE_LABEL = re.compile(rf"\s*(?:[Pp]age \d+(?: of \d+)?|- \d+ -)|{cbi.PAGE_HEADER.pattern}")
FIRST_NOTE = re.compile(rf"\s*\[1\] \S|{cbi.THANKS.pattern}")
GAP_AFTER_LINK = re.compile(r"(?<=\w) (?=[,.:]\s)")
RUN_ON_SENTENCE = re.compile(r"(?<=[a-z\d)][a-z)][.?])(?=[A-Z][a-z]+[\s,])")

SENTENCE_END = re.compile(r"[.?!:;][\"'”’)\]]*\d{0,2}$")
OPEN_END = re.compile(r"(?:\b(?:an?|and|around|at|by|for|in|of|on|or|the|to)| [-–])$")
LIST_ITEM = re.compile(r"\s*(?:[-*+•▪●] |\d{1,2}[.)] |\(?[a-z]\) |\[\d+\] )")
# Headings, tables, quotations, rules and indented code: their line breaks carry meaning.
VERBATIM = re.compile(r"\s*(?:#|\||>|```|[-=_*~]{3,}$)| {4}|.*\t")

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


def clean(text: str) -> str:
    """Mend the faults of text taken from PDFs and web pages. Cleaning twice changes nothing more."""
    while (cleaned := _clean_once(text)) != text:
        text = cleaned
    return text


def _clean_once(text: str) -> str:
    parts = CODE_BLOCK.split(_mend_characters(text))
    parts[::2] = [_clean_prose(prose) for prose in parts[::2]]
    return "\n\n".join(part for part in parts if part)


def _mend_characters(text: str) -> str:
    text = unix_lines(text).translate(CHARACTERS)
    text = LOST_LIGATURE.sub(lambda nul: "fl" if AFTER_FL.match(nul.string, nul.end()) else "fi", text)
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text))


def _clean_prose(text: str) -> str:
    lines = [re.sub(r"(?<=\S) {2,}", " ", line.rstrip()) for line in text.split("\n")]
    if _is_hard_wrapped(lines):
        lines = _unwrap(_drop_page_furniture(lines))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return _drop_footnote_marks(text)


def _drop_page_furniture(lines: list[str]) -> list[str]:
    """The lines of a hard-wrapped text without those that are not part of its prose."""
    headers = _running_headers(lines)
    lines = [line for line in lines if _shape(line) not in headers]
    if _has_loose_numbers(lines):
        width = _page_width(lines)
        pages = [list(page) for filled, page in groupby(_without_notes(lines), bool) if filled]
        text = "\n\n".join("\n".join(_without_foot(page, width)) for page in pages)
        lines = RUN_ON_SENTENCE.sub(" ", GAP_AFTER_LINK.sub("", cbi.without_site_furniture(text))).split("\n")
    return [line for line in lines if not PAGE_LABEL.fullmatch(line)]


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line.strip())


def _running_headers(lines: list[str]) -> set[str]:
    """Lines that recur, give or take a page number, and at least once cut a sentence in two."""
    filled = [line for line in lines if line and not LOOSE_NUMBERS.fullmatch(line)]
    counts = Counter(map(_shape, filled))
    return {
        _shape(line)
        for before, line, after in zip(filled, filled[1:], filled[2:], strict=False)
        if counts[_shape(line)] >= 3
        and counts[_shape(before)] == counts[_shape(after)] == 1
        and _breaks_sentence(before, after)
        and not (line.lstrip()[0].islower() or SENTENCE_END.search(line))
        and not (VERBATIM.match(line) or LIST_ITEM.match(line))
    }


def _has_loose_numbers(lines: list[str]) -> bool:
    """Whether numbers alone on a line count upwards, as those of pages and footnotes do and a table's don't."""
    numbers = [int(n) for line in lines if LOOSE_NUMBERS.fullmatch(line) for n in re.findall(r"\d+", line)]
    steps = [0 < after - before <= 3 for before, after in pairwise([0, *numbers])]
    return sum(steps) > 0.7 * len(steps)


def _without_notes(lines: list[str]) -> list[str]:
    """Cut the closing list of notes, which a PDF gives with its links torn out of their sentences."""
    numbered = [row for row, line in enumerate(lines) if re.match(r"\[\d+\]", line)]
    if not numbered or len(lines) - numbered[-1] > 20:
        return lines
    last_third = range(len(lines) * 2 // 3, len(lines))
    return lines[: next((row for row in last_third if FIRST_NOTE.match(lines[row])), len(lines))]


def _without_foot(page: list[str], width: float) -> list[str]:
    """Cut the scraps that a PDF reader puts after a page's prose: superscripts and the text of links."""
    end = len(page)
    for row in reversed(range(len(page))):
        line = page[row]
        if LOOSE_NUMBERS.fullmatch(line) or PAGE_LABEL.fullmatch(line):
            end = row
        elif len(line) >= 0.75 * width or SENTENCE_END.search(line) or LIST_ITEM.match(line):
            break
        elif row and line[0].islower() and page[row - 1].endswith("."):
            end = row
    return [line for line in page[:end] if not LOOSE_NUMBERS.fullmatch(line)]


def _breaks_sentence(line: str, following: str) -> bool:
    """Whether a sentence runs on from one line of prose to the next."""
    return (
        line.count(" ") >= 5
        and following.lstrip()[:1].islower()
        and not SENTENCE_END.search(line)
        and not (VERBATIM.match(line) or VERBATIM.match(following) or LIST_ITEM.match(following))
    )


def _is_hard_wrapped(lines: list[str]) -> bool:
    """Whether lines end where the page did, not where the writer chose."""
    broken = sum(_breaks_sentence(*pair) for pair in pairwise(lines))
    return broken > 0.15 * sum(map(bool, lines))


def _page_width(lines: list[str]) -> float:
    """The length of a full line."""
    return median([len(line) for line, following in pairwise(lines) if _breaks_sentence(line, following)] or [80])


def _unwrap(lines: list[str]) -> list[str]:
    """One line for each paragraph, with a blank line between paragraphs."""
    width = _page_width(lines)
    vocabulary = set(re.findall(r"\w+", " ".join(lines).lower()))
    joined: list[list[str]] = []
    previous, after_blank = "", False
    for line in lines:
        if not line:
            after_blank = True
            continue
        if not previous:
            joined.append([line])
        elif VERBATIM.match(previous) or VERBATIM.match(line) or LIST_ITEM.match(line):
            joined += [[], [line]] if after_blank else [[line]]
        elif _continues(previous, line.lstrip(), width, after_blank):
            joined[-1][-1:] = _join(joined[-1][-1], line.lstrip(), vocabulary)
        else:
            joined += [[], [line.lstrip()]]
        previous, after_blank = line, False
    return ["".join(pieces) for pieces in joined]


def _continues(previous: str, line: str, width: float, after_blank: bool) -> bool:
    ended = SENTENCE_END.search(previous)
    full = len(previous) + len(line.split()[0]) >= 0.92 * width
    if after_blank:
        return not ended and (_breaks_sentence(previous, line) or (full and previous[-1].isalpha()))
    if ended and line[0].islower():
        return full or previous[-1] not in ":;"
    if ended:
        heading = len(line) < 0.6 * width and not SENTENCE_END.search(line)
        return full and not heading
    return len(previous) >= 0.75 * width or line[0].islower() or line[0] in ",.;)" or bool(OPEN_END.search(previous))


def _join(before: str, line: str, vocabulary: set[str]) -> list[str]:
    """The end of a paragraph with a line added. Its last piece stays short, so that a long one is not copied again."""
    head, tail = re.search(r"(\w+)-$", before[-40:]), re.match(r"\w+", line)
    if head and tail and tail[0] not in ("and", "or"):
        # The hyphen belongs to the word ("medium-term") unless the text spells it without one elsewhere.
        text = (before[:-1] if (head[1] + tail[0]).lower() in vocabulary else before) + line
    else:
        text = before + ("" if line[0] in ",.;)" else " ") + line
    return [text[:-40], text[-40:]]


def _drop_footnote_marks(text: str) -> str:
    """The text without its footnote numbers. The notes stay, labelled [1], [2] and so on."""
    return AFTER_SENTENCE.sub(_unless_abbreviation, _drop_marks_with_notes(text))


def _unless_abbreviation(mark: re.Match[str]) -> str:
    return mark[0] if mark["end"].lower() in ABBREVIATIONS else mark["end"]


def _drop_marks_with_notes(text: str) -> str:
    starts = [note.start() for note in NOTE.finditer(text) if note[1] == "1"]
    if not starts or starts[-1] < len(text) / 2:
        return text
    body, notes = text[: starts[-1]], text[starts[-1] :]
    found, numbers = 0, set(re.findall(r"(?<!\d)(\d{1,2}) ", notes))

    def drop_if_next(mark: re.Match[str]) -> str:
        nonlocal found
        if int(mark[1]) != found + 1 or mark[1] not in numbers:
            return mark[0]
        found += 1
        return ""

    body = AFTER_WORD.sub(drop_if_next, body)
    return body + NOTE.sub(r"[\1] ", notes) if found else text
