"""The rule that proposes a label for a row."""

from rag.metrics.formulas import grounded
from rag.records.schema import FAIL_GENERATION, FAIL_RETRIEVAL, PASS, Annotation, Item, Label, Pattern

ENOUGH_RECALL = 0.5
BOTH_SIDES = 0.7


def annotate(item: Item) -> None:
    """A reader's label stays; the rule's is kept beside it."""
    item.proposal = propose(item)
    if item.annotation is None or item.annotation.by == "rule":
        item.annotation = item.proposal


def propose(item: Item) -> Annotation | None:
    """None for a row with no answer, or with no score that says whether the answer is right."""
    if item.answer is None or item.error:
        return None
    if item.unanswerable:
        if item.abstained:
            return _by_rule(PASS, "Declined a question that the corpus does not answer.")
        return _by_rule(FAIL_GENERATION, "Answered a question that the corpus does not answer.", "missed abstention")
    if item.abstained:
        return _failure(item, "Declined to answer", "wrong abstention")
    if not (item.expected_answer or "").strip():
        return _without_reference(item)
    recall = _first(item, "weighted_recall", "recall", "factual_correctness")
    if recall is None:
        return None
    claims = [*item.claims.answer, *item.claims.reference] if item.claims else []
    conflict = any(claim.other and claim.other.label == "contradicted" for claim in claims)
    if recall >= (BOTH_SIDES if len(item.documents) > 1 else ENOUGH_RECALL) and not (conflict and recall < 1):
        return _by_rule(PASS, f"Gives {recall:.0%} of the reference.")
    fault = "Conflicts with the reference" if conflict else f"Gives only {recall:.0%} of the reference"
    return _failure(item, fault, _pattern(item))


def _pattern(item: Item) -> Pattern:
    wrong = [claim for claim in item.claims.answer if claim.other and not claim.other.supported] if item.claims else []
    if not wrong or not item.chunks:
        return "omission"
    return "misled by a chunk" if all(map(grounded, wrong)) else "ungrounded claim"


def _failure(item: Item, fault: str, pattern: Pattern) -> Annotation:
    if item.chunks == []:
        return _by_rule(FAIL_RETRIEVAL, f"{fault}; nothing was retrieved.", "missed passage")
    hit, covered = _first(item, "source_hit"), _first(item, "claim_recall", "context_recall")
    if hit is None and covered is None:
        return _by_rule(FAIL_GENERATION, f"{fault}; the cause is unknown, as no chunk was reported or scored.", pattern)
    # The same fact may stand in a passage that the question does not cite.
    if hit or (covered or 0) >= (ENOUGH_RECALL if hit is None else 1):
        return _by_rule(FAIL_GENERATION, f"{fault}, although the chunks held the answer.", pattern)
    return _by_rule(FAIL_RETRIEVAL, f"{fault}; the chunks missed what it needs.", "missed passage")


def _without_reference(item: Item) -> Annotation | None:
    faithfulness = _first(item, "faithfulness")
    if faithfulness is None:
        return None
    if faithfulness == 1:
        return _by_rule(PASS, "Every claim is in the chunks; with no reference, correctness is unchecked.")
    if item.chunks == []:
        return _by_rule(FAIL_RETRIEVAL, "Nothing was retrieved, and there is no reference.", "missed passage")
    return _by_rule(FAIL_GENERATION, "A claim is in no chunk, and there is no reference.", "ungrounded claim")


def _first(item: Item, *metrics: str) -> float | None:
    return next((score for name in metrics if (score := item.scores.get(name)) is not None), None)


def _by_rule(label: Label, note: str, pattern: Pattern | None = None) -> Annotation:
    return Annotation(label=label, note=note, by="rule", pattern=pattern)
