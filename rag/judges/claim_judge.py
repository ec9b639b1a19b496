"""What our own judges share: a judge gives claims, verdicts and ratings, and every metric follows from those."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rag.judges.base import Judge, JudgeFailed, Reply
from rag.metrics.metric import Check, Metric
from rag.metrics.score import Score
from rag.metrics.text import without_sources
from rag.models.encoders import embed
from rag.records.schema import Claim, Claims, Item, Rating, Verdict

ON_ANSWER = {Check.ANSWER_VS_REFERENCE, Check.ANSWER_VS_CONTEXT, Check.ANSWER_VS_CHUNKS}
ON_REFERENCE = {Check.REFERENCE_VS_ANSWER, Check.REFERENCE_VS_CHUNKS}
PIECE_WORDS = 300


class Task(NamedTuple):
    """One claim, to be checked against passages: the chunks, the reference or the answer."""

    claim: str
    question: str
    passages: tuple[str, ...]


@dataclass
class Row:
    """An item while it is being judged."""

    item: Item
    checks: set[Check]
    failed: dict[Check, JudgeFailed] = field(default_factory=dict)

    def wants(self, *checks: Check) -> bool:
        return any(check in self.checks and check not in self.failed for check in checks)

    @property
    def answer(self) -> str:
        return without_sources(self.item.answer or "")

    @property
    def claims(self) -> Claims:
        self.item.claims = self.item.claims or Claims()
        return self.item.claims


class ClaimJudge(Judge):
    """A subclass writes `declines` and the four abstract methods here. Each takes a batch, which is never empty."""

    @abstractmethod
    def split(self, replies: list[Reply]) -> Sequence[list[str] | JudgeFailed]:
        """Each text's claims. Greetings, citation marks and remarks that something is unknown are no claims."""

    @abstractmethod
    def verify(self, tasks: list[Task]) -> Sequence[list[Verdict] | JudgeFailed]:
        """For each task, a verdict for each passage alone."""

    @abstractmethod
    def correctness(self, replies: list[Reply]) -> Sequence[Rating | JudgeFailed]:
        """The probability that each answer, read as a reply to its question, agrees with its reference."""

    @abstractmethod
    def relevancy(self, replies: list[Reply]) -> Sequence[Rating | JudgeFailed]:
        """The probability that each reply answers its question, rightly or not."""

    def verify_joined(self, tasks: list[Task]) -> Sequence[Verdict | JudgeFailed]:
        """For each task, one verdict for all the passages read together."""
        joined = [task._replace(passages=("\n\n".join(task.passages),)) for task in tasks]
        return [found if isinstance(found, JudgeFailed) else found[0] for found in self.verify(joined)]

    def similarity(self, replies: list[Reply]) -> Sequence[Rating]:
        """The cosine between each answer and its reference. A negative one counts as 0."""
        self.used.add(self.settings.embedder)
        cosines = [self._vector(reply.text) @ self._vector(reply.reference) for reply in replies]
        return [Rating(score=np.clip(cosine, 0, 1)) for cosine in cosines]

    def score(self, items: list[Item], wanted: list[list[Metric]]) -> list[dict[str, Score]]:
        """Verdicts that an item already holds are not asked for again."""
        rows = [
            Row(item, {check for metric in metrics for check in metric.checks})
            for item, metrics in zip(items, wanted, strict=True)
        ]
        self._rate_correctness(rows)
        self._rate(rows, Check.RELEVANCY, self.relevancy)
        self._rate(rows, Check.SIMILARITY, self.similarity)
        self._split(rows)
        self._verify(rows)
        return [{metric.name: _score(row, metric) for metric in ms} for row, ms in zip(rows, wanted, strict=True)]

    def _rate_correctness(self, rows: list[Row]) -> None:
        """Of several references the closest counts, for this check and for the others."""
        rows = [row for row in rows if _needs_correctness(row)]
        replies = [Reply(row.item.question, row.answer, text) for row in rows for text in row.item.references]
        found = iter(_ask(self.correctness, replies))
        for row in rows:
            ratings = [next(found) for _ in row.item.references]
            if failure := next((rating for rating in ratings if isinstance(rating, JudgeFailed)), None):
                row.failed[Check.CORRECTNESS] = failure
                continue
            best = max(range(len(ratings)), key=lambda number: ratings[number].score)
            row.item.closest_reference, row.item.ratings[Check.CORRECTNESS.value] = best, ratings[best]

    def _rate(self, rows: list[Row], check: Check, method: Callable[[list[Reply]], Sequence[Any]]) -> None:
        rows = [row for row in rows if row.wants(check) and check not in row.item.ratings]
        replies = [Reply(row.item.question, row.answer, row.item.reference) for row in rows]
        for row, rating in zip(rows, _ask(method, replies), strict=True):
            if isinstance(rating, JudgeFailed):
                row.failed[check] = rating
            else:
                row.item.ratings[check.value] = rating

    def _split(self, rows: list[Row]) -> None:
        jobs = []
        for row in rows:
            item = row.item
            if row.wants(*ON_ANSWER) and not row.claims.answer:
                jobs.append((row, row.claims.answer, ON_ANSWER, row.answer))
            if row.wants(*ON_REFERENCE) and not row.claims.reference:
                if item.expected_claims and item.reference == item.expected_answer:
                    row.claims.reference = [Claim(**claim.model_dump()) for claim in item.expected_claims]
                else:
                    jobs.append((row, row.claims.reference, ON_REFERENCE, item.reference))
        found = _ask(self.split, [Reply(row.item.question, text) for row, _, _, text in jobs])
        for (row, claims, checks, _), texts in zip(jobs, found, strict=True):
            if isinstance(texts, JudgeFailed):
                row.failed |= dict.fromkeys(checks, texts)
            else:
                claims += [Claim(text=text) for text in texts]

    def _verify(self, rows: list[Row]) -> None:
        jobs = [
            (row, check, claim, Task(claim.text, row.item.question, passages))
            for row in rows
            for check in Check
            if check in ON_ANSWER | ON_REFERENCE and row.wants(check) and (passages := _passages(row, check))
            for claim in (row.claims.answer if check in ON_ANSWER else row.claims.reference)
            if not _verdict_held(claim, check)
        ]
        joined = [job for job in jobs if job[1] is Check.ANSWER_VS_CONTEXT]
        apart = [job for job in jobs if job[1] is not Check.ANSWER_VS_CONTEXT]
        found = _ask(self.verify, [job[3] for job in apart]) + _ask(self.verify_joined, [job[3] for job in joined])
        for (row, check, claim, _), verdicts in zip(apart + joined, found, strict=True):
            if isinstance(verdicts, JudgeFailed):
                row.failed[check] = verdicts
            elif check is Check.ANSWER_VS_CONTEXT:
                claim.context = verdicts
            elif check in (Check.ANSWER_VS_CHUNKS, Check.REFERENCE_VS_CHUNKS):
                claim.chunks = verdicts
            else:
                [claim.other] = verdicts

    def _vector(self, text: str) -> np.ndarray:
        """A long text is read whole: the mean of its pieces."""
        words = text.split() or [""]
        pieces = [" ".join(words[start : start + PIECE_WORDS]) for start in range(0, len(words), PIECE_WORDS)]
        mean = embed(self.settings.embedder, pieces, self.cache, query=True).mean(axis=0)
        return mean / np.linalg.norm(mean)


def _ask(method: Callable[[list[Any]], Sequence[Any]], batch: list[Any]) -> list[Any]:
    return list(method(batch)) if batch else []


def _needs_correctness(row: Row) -> bool:
    item = row.item
    to_choose = bool(row.checks) and len(item.references) > 1 and not item.abstained
    return (row.wants(Check.CORRECTNESS) or to_choose) and Check.CORRECTNESS not in item.ratings


def _passages(row: Row, check: Check) -> tuple[str, ...]:
    """What the claims of this check are set against. A refusal supports nothing."""
    if check is Check.ANSWER_VS_REFERENCE:
        return (row.item.reference,)
    if check is Check.REFERENCE_VS_ANSWER:
        return () if row.item.abstained else (row.answer,)
    return tuple(chunk.headed for chunk in row.item.chunks or [])


def _verdict_held(claim: Claim, check: Check) -> bool:
    if check in (Check.ANSWER_VS_CHUNKS, Check.REFERENCE_VS_CHUNKS):
        return bool(claim.chunks)
    return bool(claim.context if check is Check.ANSWER_VS_CONTEXT else claim.other)


def _score(row: Row, metric: Metric) -> Score:
    failure = next((failure for check, failure in row.failed.items() if check in metric.checks), None)
    return failure.score if failure else metric.function(row.item)
