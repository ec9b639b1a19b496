"""The four RAGAS scores of a record as ragas metrics, for use in ragas's own experiments with no key."""

from typing import Any

from ragas.metrics.collections.base import BaseMetric
from ragas.metrics.result import MetricResult

from rag.judges.scoring import Judge, score_items
from rag.records.schema import RAGAS_METRICS, Chunk, Item


class JudgedMetric(BaseMetric):
    """A ragas metric whose verdicts come from one of our judges. An undefined score is NaN, with its reason."""

    def __init__(self, name: str, judge: Judge) -> None:
        self.judge = judge
        super().__init__(name=name)

    async def ascore(
        self,
        user_input: str,
        response: str = "",
        retrieved_contexts: list[str] | None = None,
        reference: str | None = None,
        **others: Any,
    ) -> MetricResult:
        item = Item(id="sample", question=user_input, answer=response, expected_answer=reference)
        if retrieved_contexts is not None:
            item.chunks = [Chunk(document=str(n), text=text) for n, text in enumerate(retrieved_contexts)]
        score_items([item], self.judge, [self.name])
        score = item.scores[self.name]
        return MetricResult(
            value=float("nan") if score is None else score, reason=item.undefined.get(self.name, self.judge.name)
        )


def ragas_metrics(judge: Judge) -> dict[str, JudgedMetric]:
    return {name: JudgedMetric(name, judge) for name in RAGAS_METRICS}
