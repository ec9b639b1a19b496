"""Stock ragas, with its own prompts, against an OpenAI-compatible endpoint."""

from importlib.metadata import version

from rag.config import JudgeSettings
from rag.judges.base import JudgeFailed
from rag.judges.llm import TOKENS_A_CALL, LLMJudge
from rag.metrics.metric import Metric
from rag.metrics.passing import PADDED
from rag.metrics.registry import MARK_METRICS
from rag.metrics.score import Code, Score, Undefined
from rag.models.cache import CallCache
from rag.records.schema import Item, Spent

# Each metric's class in ragas.metrics.collections.
STOCK = {
    "faithfulness": "Faithfulness",
    "answer_relevancy": "AnswerRelevancy",
    "context_precision": "ContextPrecision",
    "context_recall": "ContextRecall",
    "factual_correctness": "FactualCorrectness",
    "semantic_similarity": "SemanticSimilarity",
}
OUR_OWN = ("correctness", PADDED.name, *MARK_METRICS)
NOT_GIVEN = Undefined(Code.NOT_SCORED, "the ragas judge does not give this metric")
INSTRUCTION_TOKENS = 680


class StockRagasJudge(LLMJudge):
    """ragas has no refusals, citation marks or labels, so those are asked as the llm judge asks them."""

    def __init__(self, settings: JudgeSettings, cache: CallCache) -> None:
        super().__init__(settings, cache)
        self.name = f"ragas {version('ragas')}, labels 2 ({settings.model})"

    def estimate(self, item: Item, metrics: list[Metric], chunks: int, chunk_tokens: float) -> Spent:
        names = {metric.name for metric in metrics}
        each = {"faithfulness": 2, "answer_relevancy": 1, "context_precision": chunks, "context_recall": 1}
        calls = sum(count for name, count in (each | {"factual_correctness": 4}).items() if name in names)
        chunks_read = chunks * (1 + len(names & {"faithfulness", "context_precision", "context_recall"}))
        own = 5 if chunks else 2
        return self._spent(calls + own, calls * INSTRUCTION_TOKENS + own * TOKENS_A_CALL + chunks_read * chunk_tokens)

    def score(self, items: list[Item], wanted: list[list[Metric]]) -> list[dict[str, Score]]:
        from rag.judges.stock_ragas import LocalEmbedding, stock_score

        own = super().score(items, [[m for m in metrics if m.name in OUR_OWN] for metrics in wanted])
        scores = [{m.name: found.get(m.name, NOT_GIVEN) for m in ms} for found, ms in zip(own, wanted, strict=True)]
        jobs = [(number, name) for number, found in enumerate(scores) for name in found if name in STOCK]
        if any(name in ("answer_relevancy", "semantic_similarity") for _, name in jobs):
            self.used.add(self.settings.embedder)
        embeddings = LocalEmbedding(self.settings.embedder, self.cache)

        def ask(job: tuple[int, str]) -> Score:
            return stock_score(STOCK[job[1]], items[job[0]], self.endpoint, embeddings)

        for (number, name), score in zip(jobs, self.endpoint.each(ask, jobs, "Asking ragas"), strict=True):
            scores[number][name] = score.score if isinstance(score, JudgeFailed) else score
        return scores
