"""Check claims against passages with a small entailment model, and weigh what it says with what the words say."""

import json
import math
from pathlib import Path

from rag.config import MINILM
from rag.judges.claim_judge import Task
from rag.judges.local import evidence, words
from rag.judges.local.clauses import has_verb
from rag.judges.local.evidence import Check
from rag.models.cache import CallCache
from rag.models.encoders import embed, entailment
from rag.records.schema import Verdict

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
WEIGHTS = Path(__file__).with_name("weights.json")
# Below this closeness no sentence of a passage is about the claim.
FLOOR = 0.22
# A passage other than the closest is worth the model's time if it is this close, and nearly as close as that one.
RUNNER_UP, MARGIN = 0.5, 0.15
# Entailment models call unrelated sentences contradictory, so one must share this much of the claim's words.
SAME_SUBJECT, CONTRADICTED = 0.5, 0.6
# A figure in another's place conflicts; two sentences must share more for different names in them to do so.
SAME_BUT_NAME = 0.8
MOST_PARTIAL = 0.9


def verify(tasks: list[Task], cache: CallCache) -> list[list[Verdict]]:
    weights = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    found = []
    for task, checks in zip(tasks, examine(tasks, cache), strict=True):
        verdicts = {check.passage: _verdict(check, weights) for check in checks}
        found.append([verdicts.get(n, Verdict(label="unsupported", score=0)) for n in range(len(task.passages))])
    return found


def in_context(text: str, question: str) -> str:
    """A bare phrase, such as "3.2 per cent", says something only together with its question."""
    if not question.strip() or len(text.split()) > 6 or text.lower().startswith(question.lower()[:12]):
        return text
    return f"{question.strip().rstrip('?')}: {text}"


def certain(check: Check) -> float | None:
    """The belief in a claim that needs no model: 0 with a figure or name of its own, 1 for a sentence word for word."""
    return 0.0 if check.missing else 1.0 if words.tokens(check.claim) == words.tokens(check.best) else None


def _verdict(check: Check, weights: dict[str, float]) -> Verdict:
    belief = certain(check)
    if belief is None:
        logit = weights["bias"] + sum(weights[name] * value for name, value in check.features.items())
        belief = round(1 / (1 + math.exp(-logit)), 3)
    if belief >= 0.5 and not check.reversed:
        return Verdict(label="supported", score=belief, evidence=check.window)
    belief = min(belief, 0.499)
    reason = f"The passage does not have {check.missing}." if check.missing else ""
    figure = any(map(str.isdigit, check.missing)) or check.missing.partition(",")[0] in words.MONTHS
    rest = words.content(check.claim) - set(check.missing.split(", "))
    swapped = check.conflict and (figure or words.coverage(rest, words.content(check.best)) >= SAME_BUT_NAME)
    clash = swapped or check.reversed or check.features.get("contradicted", 0) > CONTRADICTED
    if clash and check.in_sentence >= SAME_SUBJECT:
        return Verdict(label="contradicted", score=belief, evidence=check.best, reason=reason)
    partial = check.new_words * MOST_PARTIAL * (0.5 if figure else 1)
    return Verdict(label="unsupported", score=belief, partial=round(partial, 3), evidence=check.best, reason=reason)


def examine(tasks: list[Task], cache: CallCache) -> list[list[Check]]:
    """For each task, the checks of the passages that could support its claim, with all their features."""
    if not tasks:
        return []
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
    _ask_model([check for checks in found for check in checks if certain(check) is None], cache)
    return found


def _statement(task: Task, passage: str) -> str:
    claim = evidence.hypothesis(task.claim, task.question, passage)
    return in_context(claim, task.question) if len(words.content(claim)) <= 2 and not has_verb(claim) else claim


def _ask_model(checks: list[Check], cache: CallCache) -> None:
    pairs = [(check.window, check.claim) for check in checks]
    for check, logits in zip(checks, entailment(ENTAILMENT_MODEL, pairs, cache, "Checking claims"), strict=True):
        check.features["neutral"] = max(logits["neutral"] - logits["entailment"], 0) / 5
        check.features["contradicted"] = (logits["contradiction"] - max(logits["entailment"], logits["neutral"])) / 5
