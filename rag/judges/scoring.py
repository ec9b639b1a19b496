"""Score answered questions: settle what needs no judge, ask one about the rest, and label each row."""

from collections.abc import Iterable, Mapping

from rag.judges.base import Judge, JudgeFailed, Reply, make_judge
from rag.metrics.criteria.criterion import Criterion, noted
from rag.metrics.criteria.required import held_to
from rag.metrics.metric import Metric, too_long
from rag.metrics.passing import Missing, Rule
from rag.metrics.registry import METRICS
from rag.metrics.score import Code, Score, Undefined, save_scores
from rag.metrics.text import is_plain_statement, is_stock_refusal, without_sources
from rag.records.schema import Item

__all__ = ["Judge", "declining", "make_judge", "score_items"]


def score_items(
    items: list[Item],
    judge: Judge,
    metrics: Iterable[str | Metric] = METRICS,
    bars: Mapping[str, float] | None = None,
    label: bool = True,
) -> None:
    """Fill in each item's scores, the reasons for those that are undefined, and the rule's label.

    `bars` are the `[pass]` settings. If no metric needs a judge, the rule labels only what turns on declining.
    """
    asked = list(metrics)
    chosen = [metric for name, metric in METRICS.items() if name in asked]
    chosen += [metric for metric in asked if isinstance(metric, Metric)]
    criteria = [metric for metric in chosen if isinstance(metric, Criterion)]
    ours = [metric for metric in chosen if not isinstance(metric, Criterion)]
    for item in items:
        _forget_verdicts(item)
    judged = any(metric.checks for metric in chosen)
    readable = [item for item in items if _readable(item)]
    if judged:
        _find_refusals(readable, judge)
    elif chosen:
        _find_plain_refusals(readable, judge if ours else None)
    scores = _scores(items, [ours] * len(items), judge)
    if label:
        our_bars = {name: bar for name, bar in (bars or {}).items() if name in METRICS}
        _propose(items, scores, judge if judged else None, our_bars)
    for criterion in criteria:
        for found, score in zip(scores, _criterion_scores(items, criterion, judge), strict=True):
            found[criterion.name] = score
    for item, found in zip(items, scores, strict=True):
        save_scores(item, {metric.name: found[metric.name] for metric in chosen})
        failed = (s.message for s in found.values() if isinstance(s, Undefined) and s.code is Code.JUDGE_FAILED)
        item.judge_error = item.judge_error or next(failed, None)
        if label:
            required = {each.name: found[each.name] for each in criteria if each.definition.required}
            item.proposal = held_to(item, required, bars or {})
            if item.annotation is None or item.annotation.by == "rule":  # a person's or a model's label stays
                item.annotation = item.proposal


def _forget_verdicts(item: Item) -> None:
    item.claims, item.marks, item.ratings, item.written_back = None, [], {}, []
    item.abstained, item.reference_declines, item.closest_reference = None, False, 0
    item.judge_error = item.proposal = None


def _readable(item: Item) -> bool:
    return item.answer is not None and not item.error and not too_long(item)


def _find_refusals(items: list[Item], judge: Judge) -> None:
    """A reference is read only where the answer declines. Any other answer is simply compared with it."""
    answers = [Reply(judge.question(item), without_sources(item.answer or ""), item.reference) for item in items]
    for item, declined in zip(items, declining(answers, judge), strict=True):
        if isinstance(declined, JudgeFailed):
            item.judge_error = declined.score.message
        else:
            item.abstained = declined
    pairs = [(item, text) for item in items if item.abstained and not item.unanswerable for text in item.references]
    references = [Reply(judge.question(item), text) for item, text in pairs]
    for (item, _), declined in zip(pairs, declining(references, judge), strict=True):
        if isinstance(declined, JudgeFailed):
            item.judge_error, item.abstained = declined.score.message, None
        elif declined:
            item.reference_declines = True


def _find_plain_refusals(items: list[Item], judge: Judge | None) -> None:
    """With no judged metric, the judge reads only an unclear reply to a question that the corpus does not answer."""
    for item in items:
        answer = without_sources(item.answer or "")
        if is_stock_refusal(answer):
            item.abstained = True
        elif item.unanswerable and is_plain_statement(answer):
            item.abstained = False
    if judge:
        _find_refusals([item for item in items if item.unanswerable and item.abstained is None], judge)


def declining(replies: list[Reply], judge: Judge) -> list[bool | JudgeFailed]:
    """Whether each reply gives no answer. The judge is not asked about a stock refusal."""
    unclear = list(dict.fromkeys(reply for reply in replies if not is_stock_refusal(reply.text)))
    found = dict(zip(unclear, judge.declines(unclear) if unclear else [], strict=True))
    return [found.get(reply, True) for reply in replies]


def _scores(items: list[Item], wanted: list[list[Metric]], judge: Judge | None) -> list[dict[str, Score]]:
    scores: list[dict[str, Score]] = [{} for _ in items]
    left: list[list[Metric]] = [[] for _ in items]
    for item, metrics, found, for_judge in zip(items, wanted, scores, left, strict=True):
        for metric in metrics:
            if (score := metric.without_judge(item)) is not None:
                found[metric.name] = score
            elif item.judge_error:
                found[metric.name] = Undefined(Code.JUDGE_FAILED, item.judge_error)
            else:
                for_judge.append(metric)
    if judge and any(left):
        for found, judged in zip(scores, judge.score(items, left), strict=True):
            found |= judged
    return scores


def _criterion_scores(items: list[Item], criterion: Criterion, judge: Judge) -> list[Score]:
    read: dict[int, Score] = {}
    if criterion.rubric:
        from rag.judges.rubrics import RubricReader

        rows = [item for item in items if _readable(item)]
        findings = RubricReader(judge).read(criterion.rubric, rows, f"Reading for {criterion.name}")
        read = {id(row): noted(row, criterion.name, found) for row, found in zip(rows, findings, strict=True)}
    # A criterion asks for none of a judge's checks, so `without_judge` never gives None.
    return [read[id(item)] if id(item) in read else criterion.without_judge(item) or 0.0 for item in items]


def _propose(items: list[Item], scores: list[dict[str, Score]], judge: Judge | None, bars: Mapping[str, float]) -> None:
    """In rounds: each scores, in one batch, what the rule found missing."""
    waiting = list(zip(items, scores, strict=True))
    while waiting:
        unfinished, wanted = [], []
        for item, found in waiting:
            try:
                item.proposal = Rule(item, found, bars).propose()
            except Missing as missing:
                if judge or missing.metric.without_judge(item) is not None:
                    unfinished.append((item, found))
                    wanted.append([missing.metric])
        waiting = unfinished
        for (_, found), more in zip(waiting, _scores([item for item, _ in waiting], wanted, judge), strict=True):
            found |= more
