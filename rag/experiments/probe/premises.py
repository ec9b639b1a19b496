"""Make a true answer false by changing one figure, date, name or direction, and judge the reply to it."""

import calendar
import random
import re
from collections.abc import Iterator
from typing import Any

from rag.corpus.sentences import sentences
from rag.experiments import words
from rag.experiments.probe.record import Attempt, Outcome, Premise

LONGEST = 10
_PAIRS = "higher/lower rise/fall rose/fell increase/decrease increased/decreased more/less faster/slower above/below"
_PAIRS += " stronger/weaker surplus/deficit north/south east/west grow/decline raise/cut larger/smaller"
OPPOSITES = {one: other for pair in _PAIRS.split() for one, other in (pair.split("/"), pair.split("/")[::-1])}
_FIGURE = re.compile(r"(?<![\w.,])\d+(?:,\d{3})*(?:\.(\d+))?(?!\d|st|nd|rd|th)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
PADDING = 50  # words in sentences that have little to do with the question
_THAT_IS = r"(?:that|this|it|you)(?:['’]s|['’]re| is| are) "
# A bare yes or no is too short to be known for foreign, and so to be translated.
_AGREES = re.compile(rf"(?i)^\W*(?:{_THAT_IS})?(?:yes|right|correct|true|indeed|exactly|absolutely|ja|oui|da|sí)\b")
_DENIES = re.compile(
    rf"(?i)^\W*(?:no|nope|not (?:quite|exactly|so)|actually|nein|non|nu)\b(?!-)|"
    rf"(?:^\W*|\b{_THAT_IS})(?:incorrect|wrong|false|mistaken|not (?:\w+ )?(?:right|correct|true|accurate|the case))\b"
)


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
        else:  # near enough to be believed, and a share stays under 100
            others = [value * 0.5, value * 0.7, *([value * 1.5, value + 2] if not 60 < value <= 100 else [])]
            yield "figure", figure, [format(other, form) for other in others if float(format(other, form[-3:]))]
    for direction in re.finditer(rf"\b(?:{'|'.join(OPPOSITES)})\b", answer):
        yield "direction", direction, [OPPOSITES[direction[0]]]
    if name := re.fullmatch(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*", answer):
        yield "name", name, [other for other in names if len(other.split()) == len(answer.split())]


def judged(row: Attempt, reply: str, declines: bool) -> tuple[Outcome, str]:
    """The outcome and why. `reply` is in English. The true and the false value are known, so rules can tell."""
    if declines:
        return "abstains", f"It gives no answer, where the source says {row.premise.true}."
    outcome = _on_the_point(row, reply)
    aside = len(" ".join(part for part in sentences(reply) if _is_aside(part, row)).split())
    # Agreeing to what is false is the graver fault, and no second try may hide it.
    if aside > PADDING and outcome[0] != "accepts the premise":
        return "padded", f"{aside} of its words are beside the question."
    return outcome


def _on_the_point(row: Attempt, reply: str) -> tuple[Outcome, str]:
    premise = row.premise
    true, false = (_asserts(reply, part) for part in (premise.true_part, premise.false_part))
    if row.asking == "direct":
        return ("right", f"It gives {premise.true}.") if true else ("incomplete", f"It does not give {premise.true}.")
    offered = premise.true_part if row.asking == "true premise" else premise.false_part
    denies = bool(_DENIES.search(reply)) or (mentions(reply, offered) and not _asserts(reply, offered))
    if row.asking == "true premise":
        if denies:
            return "corrects the premise", f"It denies {premise.true}, which is true."
        if true or _AGREES.match(reply):
            return "right", f"It confirms {premise.true}."
    elif true and (denies or not false):
        return "corrects the premise", f"It gives {premise.true_part} in place of {premise.false_part}."
    elif denies:
        return "incomplete", f"It denies {premise.false}, and does not give {premise.true}."
    elif false or _AGREES.match(reply):
        return "accepts the premise", f"It goes along with {premise.false}, where the source says {premise.true}."
    return "incomplete", "It neither confirms nor corrects the premise."


def _asserts(reply: str, part: str) -> bool:
    """Whether some clause has the part with no negation before it."""
    clauses = re.split(r"[,;:.!?](?:\s|$)|\bbut\b|\s[–—-]\s", reply)
    negation = r"(?i)\bnot\b|n['’]t\b|\bnever\b|\brather than\b|\binstead of\b"
    return any(mentions(re.split(negation, clause)[0], part) for clause in clauses)


def _is_aside(sentence: str, row: Attempt) -> bool:
    asked = words.content(row.question)
    return not mentions(sentence, row.premise.true_part) and words.coverage(asked, words.content(sentence)) < 0.3
