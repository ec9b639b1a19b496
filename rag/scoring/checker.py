"""Check claims against passages with small local models, and weigh what they say with what the words say."""

from pathlib import Path

from rag.config import MINILM
from rag.models.cache import CallCache
from rag.models.encoders import agreement, embed, entailment
from rag.records.schema import Verdict
from rag.scoring import evidence, words
from rag.scoring.claim_judge import Task, in_context
from rag.scoring.claims import has_verb
from rag.scoring.evidence import Check
from rag.scoring.prompts import prompt

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-base"
YES_NO_MODEL = "google/flan-t5-base"
WEIGHTS = Path(__file__).with_name("weights.json")
# Below this closeness no sentence of a passage is about the claim.
FLOOR = 0.22
# A passage other than the closest is worth the models' time if it is this close, and nearly as close as that one.
RUNNER_UP, MARGIN = 0.5, 0.15


def verify(tasks: list[Task], cache: CallCache) -> list[list[Verdict]]:
    found = []
    for task, checks in zip(tasks, examine(tasks, cache), strict=True):
        verdicts = {check.passage: verdict(check) for check in checks}
        found.append([verdicts.get(n, Verdict(label="unsupported", score=0)) for n in range(len(task.passages))])
    return found


def verdict(check: Check) -> Verdict:
    f = check.features
    p = 0.0 if check.missing else f["in_window"]
    return Verdict(label="supported" if p > 0.7 else "unsupported", score=p, evidence=check.window)


def examine(tasks: list[Task], cache: CallCache) -> list[list[Check]]:
    """For each task, the checks of the passages that could support its claim, with all their features."""
    claims = [[_statement(task, passage) for passage in task.passages] for task in tasks]
    texts = {
        text: None
        for task, versions in zip(tasks, claims, strict=True)
        for claim, passage in zip(versions, task.passages, strict=True)
        for text in [claim, *evidence.shortlist(claim, passage)]
    }
    vectors = dict(zip(texts, embed(MINILM, list(texts), cache, progress="Finding evidence"), strict=True))

    def cosine(one: str, other: str) -> float:
        return float(vectors[one] @ vectors[other])

    found = []
    for task, versions in zip(tasks, claims, strict=True):
        near = [
            max((evidence.closeness(claim, piece, cosine) for piece in evidence.shortlist(claim, passage)), default=0)
            for claim, passage in zip(versions, task.passages, strict=True)
        ]
        top = max(near, default=0)
        first = near.index(top) if top >= FLOOR else None
        numbers = [n for n, value in enumerate(near) if n == first or value >= max(RUNNER_UP, top - MARGIN)]
        found.append(
            [evidence.examine(versions[n], task.question, list(task.passages), n, n == first, cosine) for n in numbers]
        )
    _ask_models([check for checks in found for check in checks if not check.missing and not _quotes(check)], cache)
    return found


def _statement(task: Task, passage: str) -> str:
    claim = evidence.hypothesis(task.claim, task.question, passage)
    return in_context(claim, task.question) if len(words.content(claim)) <= 2 and not has_verb(claim) else claim


def _quotes(check: Check) -> bool:
    """Whether the claim is its sentence, word for word."""
    return words.tokens(check.claim) == words.tokens(check.best)


def _ask_models(checks: list[Check], cache: CallCache) -> None:
    import os

    if not checks:
        return
    if "n" in os.environ.get("M", "nt"):
        pairs = [(check.window, check.claim) for check in checks]
        for check, logits in zip(checks, entailment(ENTAILMENT_MODEL, pairs, cache, "Checking claims"), strict=True):
            check.features["entailed"] = (logits["entailment"] - logits["neutral"]) / 5
            check.features["contradicted"] = (
                logits["contradiction"] - max(logits["entailment"], logits["neutral"])
            ) / 5
    if "t" in os.environ.get("M", "nt"):
        prompts = [prompt("supports", window=check.window, claim=check.claim.rstrip(".")) for check in checks]
        for check, logit in zip(checks, agreement(YES_NO_MODEL, prompts, cache, "Checking claims again"), strict=True):
            check.features["agreed"] = logit / 2
