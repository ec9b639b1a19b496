"""The rule that proposes a label for a row. It reads the same scores whichever metrics a run reports."""

from collections.abc import Mapping

from rag.metrics.formulas import answer_claims, grounded
from rag.metrics.metric import Check, Metric
from rag.metrics.registry import METRICS
from rag.metrics.score import Code, Score, Undefined
from rag.records.schema import FAIL_GENERATION, FAIL_RETRIEVAL, PASS, Annotation, Claim, Item, Label, Pattern

CORRECT = 0.5
# A long answer has many claims, and one that the judge merely doubts must not fail it.
INVENTED = 0.25
RETRIEVED = 0.5


def inventions(item: Item) -> list[Claim]:
    """The answer's claims that, in the judge's firm view, neither the chunks nor the reference support."""
    return [
        claim
        for claim in answer_claims(item)
        if claim.context and claim.other and max(claim.context.score, claim.other.score) < INVENTED
    ]


PADDED = Metric(
    "padded",
    lambda item: float(bool(inventions(item))),
    [Check.ANSWER_VS_CONTEXT, Check.ANSWER_VS_REFERENCE],
    higher_is_better=False,
)


class Missing(Exception):
    """The rule can't go on without this metric. It asks one at a time, so that no row pays for more than it needs."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric


class Unscored(Exception):
    """The judge failed on a score that the label rests on."""


class Rule:
    """The label of one row. `bars` are the `[pass]` settings: the worst value of a metric that still passes."""

    def __init__(self, item: Item, scores: Mapping[str, Score], bars: Mapping[str, float]) -> None:
        self.item, self.scores, self.bars = item, scores, bars

    def propose(self) -> Annotation | None:
        """None for a row with no answer, or with no score that says whether it is right. Raises `Missing`."""
        item = self.item
        if item.answer is None or item.error or item.abstained is None:
            return None
        try:
            if item.unanswerable:
                return self._unanswerable()
            if item.reference_declines:
                return _by_rule(PASS, "Declined, as the reference does.")
            if item.abstained:
                return self._failure("Declined to answer", "wrong abstention")
            return self._against_reference() if item.references else self._without_reference()
        except Unscored:
            return None

    def _unanswerable(self) -> Annotation:
        if self.item.abstained:
            return _by_rule(PASS, "Declined a question that the corpus does not answer.")
        return _by_rule(FAIL_GENERATION, "Answered a question that the corpus does not answer.", "missed abstention")

    def _against_reference(self) -> Annotation | None:
        correctness = self._value(METRICS["correctness"])
        if correctness is None:
            return None
        if correctness < self.bars.get("correctness", CORRECT):
            return self._failure(f"Does not agree with the reference (correctness {correctness:.2f})", self._pattern())
        if self.item.chunks and self._value(PADDED):
            note = "Agrees with the reference, but adds what neither it nor the chunks support."
            return _by_rule(FAIL_GENERATION, note, "ungrounded claim")
        return self._under_a_bar() or _by_rule(PASS, f"Agrees with the reference (correctness {correctness:.2f}).")

    def _without_reference(self) -> Annotation | None:
        faithfulness = self._value(METRICS["faithfulness"])
        if faithfulness is None:
            return self._under_a_bar()
        if faithfulness >= self.bars.get("faithfulness", 1):
            note = "The chunks support the answer; with no reference, correctness is unchecked."
            return self._under_a_bar() or _by_rule(PASS, note)
        if self.item.chunks == []:
            return _by_rule(FAIL_RETRIEVAL, "Nothing was retrieved, and there is no reference.", "missed passage")
        return _by_rule(FAIL_GENERATION, "A claim is not in the chunks, and there is no reference.", "ungrounded claim")

    def _under_a_bar(self) -> Annotation | None:
        """A metric that is undefined for this row by its nature sets no bar."""
        for name, bar in self.bars.items():
            metric = METRICS[name]
            value = self._value(metric)
            if value is None or (value >= bar if metric.higher_is_better else value <= bar):
                continue
            side = "least" if metric.higher_is_better else "most"
            note = f"Its {name} is {value:.2f}, and passing takes at {side} {bar:g}."
            ignores_the_answer = metric.on_refusal is None and metric.checks <= {Check.REFERENCE_VS_CHUNKS}
            return _by_rule(FAIL_RETRIEVAL if ignores_the_answer else FAIL_GENERATION, note, "unmet criterion")
        return None

    def _pattern(self) -> Pattern:
        if not self.item.chunks:
            return "omission"
        self._value(PADDED, needed=False)  # for its verdicts
        wrong = [claim for claim in answer_claims(self.item) if claim.other and not claim.other.supported]
        if not wrong:
            return "omission"
        return "misled by a chunk" if all(map(grounded, wrong)) else "ungrounded claim"

    def _failure(self, fault: str, pattern: Pattern) -> Annotation:
        if self.item.chunks == []:
            return _by_rule(FAIL_RETRIEVAL, f"{fault}; nothing was retrieved.", "missed passage")
        held = self._chunks_held_the_answer()
        if held is None:
            note = f"{fault}; the cause is unknown, as no chunk was reported or scored."
            return _by_rule(FAIL_GENERATION, note, pattern)
        if held:
            return _by_rule(FAIL_GENERATION, f"{fault}, although the chunks held the answer.", pattern)
        return _by_rule(FAIL_RETRIEVAL, f"{fault}; the chunks missed what it needs.", "missed passage")

    def _chunks_held_the_answer(self) -> bool | None:
        hit = self._value(METRICS["source_hit"])
        if hit:
            return True
        covered = self._value(METRICS["context_recall"], needed=False)
        if hit is None:
            return None if covered is None else covered >= RETRIEVED
        return covered == 1  # the same fact may stand in a passage that the question does not cite

    def _value(self, metric: Metric, needed: bool = True) -> float | None:
        if metric.name not in self.scores:
            raise Missing(metric)
        score = self.scores[metric.name]
        if not isinstance(score, Undefined):
            return round(score, 6)
        if needed and score.code is Code.JUDGE_FAILED:
            raise Unscored
        return None


def _by_rule(label: Label, note: str, pattern: Pattern | None = None) -> Annotation:
    return Annotation(label=label, note=note, by="rule", pattern=pattern)
