"""Score answered questions: settle the cases that need no judge, and ask one about the rest."""

from collections.abc import Iterable
from typing import Protocol

from rag.config import JudgeSettings
from rag.judges.local.claims import without_sources
from rag.judges.local.refusals import declines
from rag.judges.local.words import is_english
from rag.metrics import style
from rag.metrics.formulas import FORMULAS
from rag.metrics.passing import annotate
from rag.metrics.retrieval import citation_scores
from rag.metrics.score import DECLINED, NO_CHUNKS, NO_REFERENCE, NOT_IN_CORPUS, UNREPORTED, Score
from rag.models.cache import CallCache
from rag.records.schema import CITATION_METRICS, METRICS, STYLE_METRICS, Item, Usage

MAX_WORDS = 20_000


def _needing(*checks: str) -> list[str]:
    return [name for name, (_, needs) in FORMULAS.items() if needs & set(checks)]


class Judge(Protocol):
    name: str
    used: set[str]
    usage: Usage  # the endpoint's tokens so far

    def score(self, items: list[Item], wanted: list[set[str]]) -> list[dict[str, Score]]:
        """The wanted metrics of each item. A judge may also set its claims."""


def make_judge(settings: JudgeSettings, cache: CallCache) -> Judge:
    if settings.kind == "ragas":
        from rag.judges.ragas_judge import StockRagasJudge

        return StockRagasJudge(settings, cache)
    from rag.judges.llm import LLMJudge
    from rag.judges.local.judge import LocalJudge

    return (LLMJudge if settings.kind == "llm" else LocalJudge)(settings, cache)


def judge_models(settings: JudgeSettings) -> list[str]:
    """The models that this judge loads."""
    from rag.judges.local.judge import MODELS

    return [settings.embedder, *(MODELS if settings.kind == "local" else ())]


def score_items(items: list[Item], judge: Judge, metrics: Iterable[str] = METRICS) -> None:
    """Fill in each item's scores, the reasons for those that are undefined, and the rule's annotation."""
    names = [name for name in METRICS if name in set(metrics)]
    for item in items:
        item.claims, item.written_back = None, []
        item.abstained = None if item.answer is None else declines(item.answer)
    known = [settled(item) for item in items]
    judged = judge.score(items, [set(names) - scores.keys() for scores in known])
    for item, scores, found in zip(items, known, judged, strict=True):
        scores |= found
        item.scores, item.undefined = {}, {}
        for name in names:
            score = scores[name]
            item.scores[name] = None if isinstance(score, str) else round(min(score, 1.0), 6)
            if isinstance(score, str):
                item.undefined[name] = score
        annotate(item)


def settled(item: Item) -> dict[str, Score]:
    """The scores that need no judge. Later cases override earlier ones."""
    scores = citation_scores(item)
    if item.error:
        return dict.fromkeys(METRICS, "the question ended in an error")
    judged = [name for name in METRICS if name not in CITATION_METRICS]
    if item.answer is None:
        return scores | dict.fromkeys(judged, "there is no answer")
    answer, reference = without_sources(item.answer), (item.expected_answer or "").strip()
    if max(len(answer.split()), len(reference.split())) > MAX_WORDS:
        return scores | dict.fromkeys(judged, f"the answer or the reference has more than {MAX_WORDS:,} words")
    scores["conciseness"] = style.conciseness(answer, reference)
    scores["readability"] = style.readability(answer) if is_english(answer) else "the formula is for English"
    if not item.question.strip():
        scores["answer_relevancy"] = "there is no question"
    if item.chunks == []:
        scores |= dict.fromkeys(["context_precision", "chunk_precision"], NO_CHUNKS)
        scores |= dict.fromkeys(["faithfulness", "context_recall", "claim_recall"], 0.0)
    if item.abstained:
        scores |= dict.fromkeys([*_needing("RK", "RG"), *STYLE_METRICS], DECLINED)
        scores |= dict.fromkeys(["recall", "weighted_recall", "f1", "factual_correctness", "answer_relevancy"], 0.0)
    if item.chunks is None:
        scores |= dict.fromkeys(_needing("RK", "GK"), UNREPORTED)
    if item.unanswerable:
        scores |= {name: NOT_IN_CORPUS for name in judged if name not in ("faithfulness", "answer_relevancy")}
    elif not reference:
        scores |= dict.fromkeys([*_needing("RG", "GR", "GK"), "semantic_similarity", "conciseness"], NO_REFERENCE)
    return scores
