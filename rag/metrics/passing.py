"""The rule that proposes a label for a row. It reads the same scores whichever metrics a run reports.

`bars` are the `[pass]` settings: the worst value of a metric that still passes.
"""

from collections.abc import Iterable, Mapping

from rag.metrics.backing import backing, may_be_a_guess, unbacked
from rag.metrics.criteria.required import held_to
from rag.metrics.formulas import answer_claims, grounded
from rag.metrics.metric import Check, Metric, Part
from rag.metrics.registry import METRICS
from rag.metrics.score import Code, saved_score
from rag.records.schema import FAIL_GENERATION, FAIL_RETRIEVAL, PASS, Annotation, Item, Label, Lookup, Pattern

LIKELY = 0.5
OF_RETRIEVAL = {Check.REFERENCE_VS_CHUNKS, Check.REFERENCE_VS_CONTEXT, Check.CONTEXT_SUFFICIENCY}

# Scores that only the label reads. No run reports them.
CALL = "pass"
ON_THE_POINT = Metric("on the point", lambda item: item.ratings[Check.RELEVANCY].score, [Check.RELEVANCY])
WRONG_CLAIMS = Metric("wrong claims", METRICS["precision"].function, [Check.ANSWER_VS_REFERENCE])
FOR_THE_LABEL = (CALL, ON_THE_POINT.name, WRONG_CLAIMS.name)


def call_on(item: Item) -> Metric:
    """The judge's probability that a person would pass the row, and the checks that it takes for a row of this kind."""
    if item.abstained:
        checks = [Check.CONTEXT_SUFFICIENCY]
    elif may_be_a_guess(item):
        checks = [Check.CORRECTNESS, Check.REFERENCE_VS_ANSWER, Check.ANSWER_VS_REFERENCE]
    elif item.references:
        checks = [Check.CORRECTNESS, *([Check.ANSWER_VS_CONTEXT, Check.UNGROUNDED_VS_REFERENCE] if item.chunks else [])]
    else:
        checks = [Check.ANSWER_VS_CONTEXT, *([Check.RELEVANCY] if item.question.strip() else [])]
    return Metric(CALL, lambda row: row.ratings[Check.PASS].score, [*checks, Check.PASS], on_refusal=None)


def deciding_metrics(item: Item, bars: Mapping[str, float]) -> list[Metric]:
    """For the first pass: the scores that say whether the answer is right."""
    if not _answered(item) or item.unanswerable or item.reference_declines:
        return []
    if item.abstained:
        return [METRICS["source_hit"], *([call_on(item)] if _may_be_excused(item) else [])]
    metrics = [METRICS["source_hit"], *(METRICS[name] for name in bars if name in METRICS)]
    if item.references:
        return metrics + ([] if "correctness" in bars else [call_on(item)])
    if not item.chunks:
        return metrics
    return [*metrics, ON_THE_POINT, *([] if "faithfulness" in bars else [call_on(item)])]


def explaining_metrics(item: Item, bars: Mapping[str, float]) -> list[Metric]:
    """For the second pass: the scores that say whose fault a wrong answer, or a wrong refusal, is."""
    if not _answered(item) or item.unanswerable or item.reference_declines or not item.chunks:
        return []
    if not (item.abstained or _falls_short(item, bars)):
        return []
    if item.references and not (item.abstained or _disagrees(item, bars)):
        return []
    cause = [] if item.scores.get("source_hit") else [METRICS[_coverage(item)]]
    return cause + ([WRONG_CLAIMS] if item.references and not item.abstained else [])


def needs_a_lookup(item: Item, bars: Mapping[str, float]) -> bool:
    """Whether only the documents can say why the row failed or was declined."""
    if not (_answered(item) and item.open_ended and item.question.strip()):
        return False
    return bool(item.abstained) or item.chunks == [] or _falls_short(item, bars)


def label(item: Item, bars: Mapping[str, float], required: Iterable[str] = ()) -> Annotation | None:
    """The label of a row that holds the scores of both passes, and those of the `required` criteria.

    None for a row with no answer, or without a score that its label rests on.
    """
    needed = deciding_metrics(item, bars) + explaining_metrics(item, bars)
    scored = all(metric.name in item.scores for metric in needed)
    proposal = _by_the_answer(item, bars) if scored and _answered(item) else None
    return held_to(proposal, item, {name: saved_score(item, name) for name in required}, bars)


def _answered(item: Item) -> bool:
    """Whether there is a reply, and it is known whether it declines."""
    return item.answer is not None and not item.error and item.abstained is not None


def _may_be_excused(item: Item) -> bool:
    """Whether only the chunks can say if there was an answer to give."""
    return bool(item.chunks) and not item.references and not item.documents


def _coverage(item: Item) -> str:
    """The score that says whether the chunks held the answer."""
    return "context_recall" if item.references else "context_sufficiency"


def _decisive(item: Item, bars: Mapping[str, float]) -> tuple[str, float]:
    """The score that decides the row, and the least that passes. A bar takes the place of the judge's call."""
    name = "correctness" if item.references else "faithfulness"
    return (name, bars[name]) if name in bars else (CALL, LIKELY)


def _falls_short(item: Item, bars: Mapping[str, float]) -> bool:
    name, least = _decisive(item, bars)
    score = item.scores.get(name)
    return _off_the_point(item) or (score is not None and score < least)


def _off_the_point(item: Item) -> bool:
    score = item.scores.get(ON_THE_POINT.name)
    return score is not None and score < LIKELY


def _disagrees(item: Item, bars: Mapping[str, float]) -> bool:
    """Of a row that falls short: whether that is for its correctness, and not for what it adds."""
    return "correctness" in bars or item.ratings[Check.CORRECTNESS].score < LIKELY or not unbacked(item)


def _judge_failed(item: Item, name: str) -> bool:
    return item.undefined_codes.get(name) == Code.JUDGE_FAILED


def _by_the_answer(item: Item, bars: Mapping[str, float]) -> Annotation | None:
    if item.unanswerable and item.abstained:
        return _by_rule(PASS, "Declined a question that the corpus does not answer.")
    if item.unanswerable:
        return _by_rule(FAIL_GENERATION, "Answered a question that the corpus does not answer.", "missed abstention")
    if item.reference_declines and item.abstained:
        return _by_rule(PASS, "Declined, as the reference does.")
    if item.reference_declines:
        return _by_rule(FAIL_GENERATION, "Answered where the reference declines.", "missed abstention")
    if any(_judge_failed(item, name) for name in (CALL, ON_THE_POINT.name, _decisive(item, bars)[0])):
        return None
    if item.abstained:
        return _as_sure_as_the_call(item, _refusal(item))
    if not item.references and item.chunks == []:
        if item.lookup:
            return _failure(item, "Answered from no chunks", "ungrounded claim")
        return _by_rule(FAIL_RETRIEVAL, "Nothing was retrieved, and there is no reference.", "missed passage")
    if item.scores.get(_decisive(item, bars)[0]) is None:
        return _under_a_bar(item, bars)
    own = _as_sure_as_the_call(item, _against_reference(item, bars) if item.references else _by_the_chunks(item, bars))
    if own.label != PASS and not own.unsure:
        return own
    if missed := _under_a_bar(item, bars):
        return missed if own.label == PASS else own.model_copy(update={"unsure": False})
    return None if own.label == PASS and _bar_unchecked(item, bars) else own


def _as_sure_as_the_call(item: Item, proposal: Annotation) -> Annotation:
    call = item.ratings.get(Check.PASS)
    if not call:
        return proposal
    note = f"{proposal.note} A second opinion from {call.by} decided it." if call.by else proposal.note
    return proposal.model_copy(update={"note": note, "unsure": call.unsure or proposal.unsure})


def _refusal(item: Item) -> Annotation:
    chunks_lack_it = (item.scores.get(CALL) or 0) > LIKELY
    if item.lookup and (chunks_lack_it or not item.chunks):
        proposal = _by_the_documents(item, item.lookup, "Declined to answer", "wrong abstention")
        return proposal.model_copy(update={"unsure": item.lookup.rating.unsure})
    if chunks_lack_it:
        note = "Declined over chunks that lack the answer: the search or the documents fell short."
        return Annotation(label=PASS, note=note, by="rule", excused=True)
    return _failure(item, "Declined to answer", "wrong abstention")


def _against_reference(item: Item, bars: Mapping[str, float]) -> Annotation:
    correctness = f"correctness {item.ratings[Check.CORRECTNESS].score:.2f}"
    if not _falls_short(item, bars):
        return _by_rule(PASS, f"Agrees with the reference ({correctness}).")
    if may_be_a_guess(item) and "correctness" not in bars and item.ratings[Check.CORRECTNESS].score >= LIKELY:
        return _failure(item, "States none of the reference's points", "omission")
    if _disagrees(item, bars):
        return _failure(item, f"Does not agree with the reference ({correctness})", _pattern(item))
    note = f"Agrees with the reference, but neither it nor the chunks support {_share_unbacked(item)}."
    return _by_rule(FAIL_GENERATION, note, "ungrounded claim")


def _by_the_chunks(item: Item, bars: Mapping[str, float]) -> Annotation:
    if not _falls_short(item, bars):
        but = f" but for {_share_unbacked(item)}" if unbacked(item) else ""
        return _by_rule(PASS, f"The chunks support the answer{but}; with no reference, correctness is unchecked.")
    if _off_the_point(item):
        return _failure(item, "Does not answer the question", "omission")
    if unbacked(item):
        return _failure(item, f"The chunks don't support {_share_unbacked(item)}", "ungrounded claim")
    return _failure(item, "The chunks don't clearly support it as an answer", "ungrounded claim")


def _share_unbacked(item: Item) -> str:
    claims = len(backing(item))
    return "its claim" if claims == 1 else f"{unbacked(item)} of its {claims} claims"


def _under_a_bar(item: Item, bars: Mapping[str, float]) -> Annotation | None:
    """The failure, if a metric misses its bar. A criterion's bar is for `held_to`."""
    for name, bar in bars.items():
        metric, value = METRICS.get(name), item.scores.get(name)
        if metric is None or value is None or (value >= bar if metric.higher_is_better else value <= bar):
            continue
        side = "least" if metric.higher_is_better else "most"
        note = f"Its {name} is {value:.2f}, and passing takes at {side} {bar:g}."
        ignores_the_answer = metric.on_refusal is None and metric.checks <= OF_RETRIEVAL
        return _by_rule(FAIL_RETRIEVAL if ignores_the_answer else FAIL_GENERATION, note, "unmet criterion")
    return None


def _bar_unchecked(item: Item, bars: Mapping[str, float]) -> bool:
    """A bar is waived only where the question gives it no meaning, as when there is no reference or cited passage."""
    for name in bars.keys() & METRICS.keys():
        if item.scores[name] is None:
            unreported = item.chunks is None and Part.CHUNKS in METRICS[name].parts
            if unreported or item.undefined_codes[name] != Code.NOT_APPLICABLE:
                return True
    return False


def _pattern(item: Item) -> Pattern:
    wrong = [claim for claim in answer_claims(item) if claim.other and not claim.other.supported]
    if not (item.chunks and wrong):
        return "omission"
    return "misled by a chunk" if all(map(grounded, wrong)) else "ungrounded claim"


def _failure(item: Item, fault: str, pattern: Pattern) -> Annotation:
    if item.lookup and not (item.abstained or _chunks_held_the_answer(item)):
        return _by_the_documents(item, item.lookup, fault, pattern)
    if item.chunks == []:
        return _by_rule(FAIL_RETRIEVAL, f"{fault}; nothing was retrieved.", "missed passage")
    held = _chunks_held_the_answer(item)
    if held is None:
        note = f"{fault}; the cause is unknown, as no chunk was reported or scored."
        return _by_rule(FAIL_GENERATION, note, pattern)
    if held:
        return _by_rule(FAIL_GENERATION, f"{fault}, although the chunks held the answer.", pattern)
    return _by_rule(FAIL_RETRIEVAL, f"{fault}; the chunks missed what it needs.", "missed passage")


def _by_the_documents(item: Item, lookup: Lookup, fault: str, pattern: Pattern) -> Annotation:
    """For a row whose chunks are not known to hold the answer."""
    if not lookup.answers:
        verdict = PASS if item.abstained else FAIL_GENERATION
        return _by_rule(verdict, f"{fault}; no passage was found that answers the question.", "documents lack it")
    where = f"a passage of {lookup.passage.document} answers the question"
    if item.chunks is None:
        return _by_rule(FAIL_GENERATION, f"{fault}; {where}, and it is unknown what was retrieved.", pattern)
    if lookup.retrieved:
        return _by_rule(FAIL_GENERATION, f"{fault}, although {where} and was retrieved.", pattern)
    return _by_rule(FAIL_RETRIEVAL, f"{fault}; {where}, and was not retrieved.", "missed passage")


def _chunks_held_the_answer(item: Item) -> bool | None:
    hit = item.scores["source_hit"]
    if hit:
        return True
    covered = item.scores.get(_coverage(item))
    if hit is None or not item.references:
        return None if covered is None else covered >= LIKELY
    return covered == 1  # the same fact may stand in a passage that the question does not cite


def _by_rule(label: Label, note: str, pattern: Pattern | None = None) -> Annotation:
    return Annotation(label=label, note=note, by="rule", pattern=pattern)
