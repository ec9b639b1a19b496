"""Whether passages bear out a claim, and which of its words they don't."""

import re
from typing import NamedTuple

from rag.judges.claim_judge import ClaimToVerify
from rag.judges.local import claims, pairs, values
from rag.judges.local.choices import spelled_out
from rag.judges.local.evidence import pieces, window
from rag.judges.local.model import Asked, Belief, Model, Reading
from rag.judges.local.text import overlap, size
from rag.records.schema import Verdict

BARE = 80  # a reference of this size, such as "25 days" or "No", may say something only together with its question
MOST_PARTIAL = 0.9
LACKS_A_VALUE = 0.05  # the most belief in a claim with a value that the passages don't have
SHOWN = 330  # the characters of evidence that are kept for a claim that fails


class Shown(NamedTuple):
    """What the model reads of a claim and its passages."""

    claim: str
    evidence: str
    asked: Asked


def shown(task: ClaimToVerify) -> Shown:
    passages = [spelled_out(text, task.question) for text in task.passages]
    claim = values.respelled(spelled_out(task.claim, task.question), "\n".join(passages))
    before = claims.before(task.claim, task.within)
    evidence = window(claim, f"{task.question} {before}", passages)
    read = values.respelled(evidence, claim)
    if task.against_a_reply and task.question.strip() and size(read) <= BARE:
        read = pairs.answered(task.question, read)
    pair = pairs.support(task.question, before, claim, read)
    return Shown(claim, evidence, Asked(pair, (f"{task.question} {claim}", claim, evidence)))


def verdicts(tasks: list[ClaimToVerify], model: Model) -> list[Verdict]:
    """One for each task, on its passages together."""
    settled = list(map(settled_by_code, tasks))
    left = [task for task, verdict in zip(tasks, settled, strict=True) if verdict is None]
    read = list(map(shown, left))
    judged = map(_verdict, left, read, model.beliefs("supported", [one.asked for one in read], "Checking claims"))
    return [verdict or next(judged) for verdict in settled]


def settled_by_code(task: ClaimToVerify) -> Verdict | None:
    """The verdict that needs no model: against no text, or on a sentence copied whole."""
    if not "".join(task.passages).strip():
        return Verdict(label="unsupported", score=0)
    claim = task.claim.rstrip(".").casefold()
    for text in task.passages:
        for piece in pieces(text):
            if piece.rstrip(".").casefold() == claim:
                return Verdict(label="supported", score=1, evidence=piece)
    return None


def lacking_values(task: ClaimToVerify) -> list[str]:
    return values.absent(task.claim, "\n".join(task.passages), task.question)


def _verdict(task: ClaimToVerify, read: Shown, belief: Belief) -> Verdict:
    absent, believed = lacking_values(task), belief.score >= 0.5
    if believed and not absent:
        return Verdict(label="supported", score=belief.score, evidence=read.evidence)
    held = overlap(read.claim, "\n".join(task.passages), task.question)
    denied = (belief.large or belief.small).logits["contradicted"] > 0 and overlap(read.claim, read.evidence) >= 0.5
    clash = believed or denied  # believed, and yet with another value
    return Verdict(
        label="contradicted" if clash else "unsupported",
        score=min(belief.score, LACKS_A_VALUE) if absent else belief.score,
        partial=0 if clash else round(MOST_PARTIAL * held * (0.5 if absent else 1), 3),
        evidence=window(task.claim, task.question, [read.evidence], SHOWN),
        reason=f"Not found in it: {', '.join(absent)}." if absent else "",
        unsupported_words=absent or [words for words in _marked(read, belief.small) if words in task.claim],
    )


def _marked(read: Shown, reading: Reading) -> list[str]:
    """The runs of words that the model finds unsupported, or nearly as doubtful as the worst one."""
    start = len(read.asked.pair[1]) - len(read.claim)
    words = list(re.finditer(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+", read.claim))
    doubts = [reading.belief("unsupported", start + word.start(), start + word.end()) for word in words]
    least = min(0.5, 0.7 * max(doubts, default=0))
    flags = "".join("x" if doubt >= least else " " for doubt in doubts)
    runs = (read.claim[words[run.start()].start() : words[run.end() - 1].end()] for run in re.finditer("x+", flags))
    return [stripped for run in runs if (stripped := run.strip(".,;:"))]
