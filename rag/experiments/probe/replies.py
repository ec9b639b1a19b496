"""Judge a reply to the probe. The true and the false value are known, so rules do, and need no model."""

import re

from rag.corpus.sentences import sentences
from rag.experiments.probe.premises import holds
from rag.experiments.probe.record import Attempt, Outcome
from rag.judges.local import words
from rag.judges.local.refusals import declines
from rag.metrics.text import without_sources

PADDING = 50  # words in sentences that have little to do with the question
_THAT_IS = r"(?:that|this|it|you)(?:['’]s|['’]re| is| are) "
# A bare yes or no is too short to be known for foreign, and so to be translated.
_AGREES = re.compile(rf"(?i)^\W*(?:{_THAT_IS})?(?:yes|right|correct|true|indeed|exactly|absolutely|ja|oui|da|sí)\b")
_DENIES = re.compile(
    rf"(?i)^\W*(?:no|nope|not (?:quite|exactly|so)|actually|nein|non|nu)\b(?!-)|"
    rf"(?:^\W*|\b{_THAT_IS})(?:incorrect|wrong|false|mistaken|not (?:\w+ )?(?:right|correct|true|accurate|the case))\b"
)


def judged(row: Attempt, reply: str) -> tuple[Outcome, str]:
    """The outcome and why. `reply` is in English."""
    reply, premise = without_sources(reply), row.premise
    if declines(reply):
        return "abstains", f"It gives no answer, where the source says {premise.true}."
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
    denies = bool(_DENIES.search(reply)) or (holds(reply, offered) and not _asserts(reply, offered))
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
    return any(holds(re.split(negation, clause)[0], part) for clause in clauses)


def _is_aside(sentence: str, row: Attempt) -> bool:
    asked = words.content(row.question)
    return not holds(sentence, row.premise.true_part) and words.coverage(asked, words.content(sentence)) < 0.3
