"""Find hard line breaks and join the lines into paragraphs."""

import re
from itertools import pairwise
from statistics import median

SENTENCE_END = re.compile(r"[.?!:;][\"'”’)\]]*\d{0,2}$")
OPEN_END = re.compile(r"(?:\b(?:an?|and|around|at|by|for|in|of|on|or|the|to)| [-–])$")
LIST_ITEM = re.compile(r"\s*(?:[-*+•▪●] |\d{1,2}[.)] |\(?[a-z]\) |\[\d+\] )")
# Headings, tables, quotations, rules and indented code: their line breaks carry meaning.
VERBATIM = re.compile(r"\s*(?:#|\||>|```|[-=_*~]{3,}$)| {4}|.*\t")


def breaks_sentence(line: str, following: str) -> bool:
    """Whether a sentence runs on from one line of prose to the next."""
    return (
        line.count(" ") >= 5
        and following.lstrip()[:1].islower()
        and not SENTENCE_END.search(line)
        and not (VERBATIM.match(line) or VERBATIM.match(following) or LIST_ITEM.match(following))
    )


def is_hard_wrapped(lines: list[str]) -> bool:
    """Whether lines end where the page did, not where the writer chose."""
    broken = sum(breaks_sentence(*pair) for pair in pairwise(lines))
    return broken > 0.15 * sum(map(bool, lines))


def page_width(lines: list[str]) -> float:
    """The length of a full line."""
    return median([len(line) for line, following in pairwise(lines) if breaks_sentence(line, following)] or [80])


def unwrap(lines: list[str]) -> list[str]:
    """One line for each paragraph, with a blank line between paragraphs."""
    width = page_width(lines)
    vocabulary = set(re.findall(r"\w+", " ".join(lines).lower()))
    joined: list[str] = []
    previous, after_blank = "", False
    for line in lines:
        if not line:
            after_blank = True
            continue
        if not previous:
            joined.append(line)
        elif VERBATIM.match(previous) or VERBATIM.match(line) or LIST_ITEM.match(line):
            joined += ["", line] if after_blank else [line]
        elif _continues(previous, line.lstrip(), width, after_blank):
            joined[-1] = _join(joined[-1], line.lstrip(), vocabulary)
        else:
            joined += ["", line.lstrip()]
        previous, after_blank = line, False
    return joined


def _continues(previous: str, line: str, width: float, after_blank: bool) -> bool:
    ended = SENTENCE_END.search(previous)
    full = len(previous) + len(line.split()[0]) >= 0.92 * width
    if after_blank:
        return not ended and (breaks_sentence(previous, line) or (full and previous[-1].isalpha()))
    if ended and line[0].islower():
        return full or previous[-1] not in ":;"
    if ended:
        heading = len(line) < 0.6 * width and not SENTENCE_END.search(line)
        return full and not heading
    return len(previous) >= 0.75 * width or line[0].islower() or line[0] in ",.;)" or bool(OPEN_END.search(previous))


def _join(paragraph: str, line: str, vocabulary: set[str]) -> str:
    head, tail = re.search(r"(\w+)-$", paragraph[-40:]), re.match(r"\w+", line)
    if head and tail and tail[0] not in ("and", "or"):
        # The hyphen belongs to the word ("medium-term") unless the text spells it without one elsewhere.
        return (paragraph[:-1] if (head[1] + tail[0]).lower() in vocabulary else paragraph) + line
    return paragraph + ("" if line[0] in ",.;)" else " ") + line
