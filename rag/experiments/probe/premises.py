"""Make a true answer false by changing one figure, date, name or direction."""

import calendar
import random
import re
from collections.abc import Iterator
from typing import Any

from rag.experiments import words
from rag.experiments.probe.record import Premise

LONGEST = 10
_PAIRS = "higher/lower rise/fall rose/fell increase/decrease increased/decreased more/less faster/slower above/below"
_PAIRS += " stronger/weaker surplus/deficit north/south east/west grow/decline raise/cut larger/smaller"
OPPOSITES = {one: other for pair in _PAIRS.split() for one, other in (pair.split("/"), pair.split("/")[::-1])}
_FIGURE = re.compile(r"(?<![\w.,])\d+(?:,\d{3})*(?:\.(\d+))?(?!\d|st|nd|rd|th)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")


def names_in(text: str) -> list[str]:
    return sorted({name for name in _NAME.findall(text) if not words.months(name)})


def mentions(text: str, part: str) -> bool:
    """Whether the text has this figure or these words, however it spells them."""
    return set(map(words.stem, words.tokens(part))) <= set(map(words.stem, words.tokens(text)))


def falsified(answer: str, question: str, passage: str, names: list[str], chance: random.Random) -> Premise | None:
    """None if no part can be changed: the question must not give it, nor the passage hold what takes its place."""
    if len(answer.split()) > LONGEST:
        return None
    for changed, part, others in _changes(answer, names):
        false = [other for other in others if not mentions(f"{question} {passage}", other)]
        if false and not mentions(question, part[0]):
            other = chance.choice(false)
            spoiled = answer[: part.start()] + other + answer[part.end() :]
            return Premise(changed=changed, true=answer, false=spoiled, true_part=part[0], false_part=other)
    return None


def _changes(answer: str, names: list[str]) -> Iterator[tuple[Any, re.Match[str], list[str]]]:
    for month in re.finditer(rf"\b(?:{'|'.join(calendar.month_name[1:])})\b", answer):
        yield "date", month, [name for name in calendar.month_name[1:] if name != "May"]
    for figure in _FIGURE.finditer(answer):
        value, form = float(figure[0].replace(",", "")), f"{',' * (',' in figure[0])}.{len(figure[1] or '')}f"
        if re.fullmatch(r"(?:1[0-9]|20)\d\d", figure[0]):
            yield "date", figure, [f"{value + step:.0f}" for step in (-4, -3, 3, 4)]
        else:  # near enough to be believed, too far to be a rounding, and a share stays under 100
            larger = [] if 60 < value <= 100 else [value * 1.5, max(value + 2, value * 1.25)]
            others = [value * 0.5, value * 0.7, *larger]
            yield "figure", figure, [format(other, form) for other in others if float(format(other, form[-3:]))]
    for direction in re.finditer(rf"\b(?:{'|'.join(OPPOSITES)})\b", answer):
        yield "direction", direction, [OPPOSITES[direction[0]]]
    if name := re.fullmatch(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*", answer):
        yield "name", name, [other for other in names if len(other.split()) == len(answer.split())]
