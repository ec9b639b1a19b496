"""What our own judges share: a judge gives claims, verdicts and ratings, and every metric follows from those."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rag.config import JudgeSettings
from rag.corpus.manifest import checksum
from rag.judges import fitting
from rag.judges.asking import JsonEndpoint
from rag.judges.base import Judge, JudgeFailed, Reply
from rag.judges.citing import CitationCheck
from rag.judges.second_opinion import SecondOpinion
from rag.metrics.metric import Check, Metric
from rag.metrics.score import Score
from rag.metrics.text import without_sources
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.models.needs import Needs
from rag.records.schema import Claim, Claims, Item, Rating, Usage, Verdict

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
    question: str
    checks: set[Check]
    failed: dict[Check, JudgeFailed] = field(default_factory=dict)

    def wants(self, *checks: Check) -> bool:
        return any(check in self.checks and check not in self.failed for check in checks)

    @property
    def answer(self) -> str:
        return without_sources(self.item.answer or "")

    @property
    def reply(self) -> Reply:
        return Reply(self.question, self.answer, self.item.reference)

    @property
    def claims(self) -> Claims:
        self.item.claims = self.item.claims or Claims()
        return self.item.claims


class ClaimJudge(Judge):
    """A subclass writes `declines` and the four abstract methods here. Each takes a batch, which is never empty."""

    def __init__(self, settings: JudgeSettings, cache: CallCache) -> None:
        super().__init__(settings, cache)
        self.endpoints: list[JsonEndpoint] = []
        self.weights: list[float] = []
        self.second_opinion: SecondOpinion | None = None

    @property
    def billed(self) -> bool:
        return bool(self.endpoints)

    @property
    def usage(self) -> Usage:
        return sum((endpoint.usage for endpoint in self.endpoints), Usage())

    def take_adjustments(self) -> None:
        fitted, second = self.settings.fitted, self.settings.second_opinion
        if fitted.weights and fitted.judge != self.name:
            message = "judge.fitted is ignored: it was made for the judge %s. To fit this one, run: rag judge fit"
            logging.getLogger("rag").warning(message, fitted.judge)
        elif fitted.weights:
            self.weights = fitted.weights
            self.name += f", fitted to {fitted.labels} labels ({checksum(str(fitted.weights))[:6]})"
        if second.model:
            self.second_opinion = SecondOpinion(second, self.cache)
            self.endpoints += [self.second_opinion.endpoint] if second.base_url else []
            self.name += f", with a second opinion from {second.model} within {second.doubt:g}"

    def needs(self) -> Needs:
        needs = self.second_opinion.needs() if self.second_opinion else Needs()
        needs.models.insert(0, self.settings.embedder)
        return needs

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
            Row(item, self.question(item), {check for metric in metrics for check in metric.checks})
            for item, metrics in zip(items, wanted, strict=True)
        ]
        self._rate_correctness(rows)
        self._rate(rows, Check.RELEVANCY, self.relevancy)
        self._rate(rows, Check.SIMILARITY, self.similarity)
        citing = [(row, CitationCheck(row.item)) for row in rows if row.wants(Check.CITATIONS) and not row.item.marks]
        citing = [(row, check) for row, check in citing if check.marked.marks]
        self._split(rows, citing={id(row) for row, _ in citing})
        self._verify(rows)
        self._check_citations([(row, check) for row, check in citing if row.wants(Check.CITATIONS)])
        return [{metric.name: _score(row, metric) for metric in ms} for row, ms in zip(rows, wanted, strict=True)]

    def _rate_correctness(self, rows: list[Row]) -> None:
        """Of several references the closest counts, for this check and for the others."""
        rows = [row for row in rows if _needs_correctness(row)]
        replies = [Reply(row.question, row.answer, text) for row in rows for text in row.item.references]
        found = iter(_ask(self.correctness, replies))
        for row in rows:
            ratings = [next(found) for _ in row.item.references]
            if failure := next((rating for rating in ratings if isinstance(rating, JudgeFailed)), None):
                row.failed[Check.CORRECTNESS] = failure
                continue
            best = int(np.argmax([rating.score for rating in ratings]))
            row.item.closest_reference, row.item.ratings[Check.CORRECTNESS.value] = best, ratings[best]
        rated = [row for row in rows if Check.CORRECTNESS not in row.failed]
        self._apply_fit(rated)
        self._ask_second_opinion(rated)

    def _apply_fit(self, rows: list[Row]) -> None:
        for row in rows if self.weights else []:
            rating = row.item.ratings[Check.CORRECTNESS]
            features = np.array([fitting.features(row.reply, rating.score)])
            [belief] = fitting.adjusted(features, np.array(self.weights))
            row.item.ratings[Check.CORRECTNESS.value] = Rating(score=belief, reason=rating.reason)

    def _ask_second_opinion(self, rows: list[Row]) -> None:
        second = self.second_opinion
        doubtful = [row for row in rows if second and second.doubts(row.item.ratings[Check.CORRECTNESS])]
        if second and doubtful:
            self.used.update(second.needs().models)
            first = [row.item.ratings.pop(Check.CORRECTNESS) for row in doubtful]
            _keep(doubtful, Check.CORRECTNESS, second.revise([row.reply for row in doubtful], first))

    def _rate(self, rows: list[Row], check: Check, method: Callable[[list[Reply]], Sequence[Any]]) -> None:
        rows = [row for row in rows if row.wants(check) and check not in row.item.ratings]
        _keep(rows, check, _ask(method, [row.reply for row in rows]))

    def _split(self, rows: list[Row], citing: set[int]) -> None:
        jobs = []
        for row in rows:
            item = row.item
            served = ON_ANSWER | ({Check.CITATIONS} if id(row) in citing else set())
            if row.wants(*served) and not row.claims.answer:
                jobs.append((row, row.claims.answer, served, row.answer))
            if row.wants(*ON_REFERENCE) and not row.claims.reference:
                if item.expected_claims and item.reference == item.expected_answer:
                    row.claims.reference = [Claim(**claim.model_dump()) for claim in item.expected_claims]
                else:
                    jobs.append((row, row.claims.reference, ON_REFERENCE, item.reference))
        found = _ask(self.split, [Reply(row.question, text) for row, _, _, text in jobs])
        for (row, claims, checks, _), texts in zip(jobs, found, strict=True):
            if isinstance(texts, JudgeFailed):
                row.failed |= dict.fromkeys(checks, texts)
            else:
                claims += [Claim(text=text) for text in texts]

    def _verify(self, rows: list[Row]) -> None:
        jobs = [
            (row, check, claim, Task(claim.text, row.question, passages))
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

    def _check_citations(self, citing: list[tuple[Row, CitationCheck]]) -> None:
        """Each task has one passage, so that a judge which reads only the likeliest can't pass over a cited one."""
        for row, check in citing:
            check.take_claims(row.claims.answer)
        while jobs := [(row, check, query) for row, check in citing for query in check.unanswered()]:
            tasks = [Task(claim, row.question, (check.passage(ranks),)) for row, check, (claim, ranks) in jobs]
            for (row, check, query), verdicts in zip(jobs, self.verify(tasks), strict=True):
                if isinstance(verdicts, JudgeFailed):
                    row.failed[Check.CITATIONS] = verdicts
                else:
                    [check.verdicts[query]] = verdicts
            citing = [(row, check) for row, check in citing if row.wants(Check.CITATIONS)]
        for row, check in citing:
            check.save(row.claims.answer)

    def _vector(self, text: str) -> np.ndarray:
        """A long text is read whole: the mean of its pieces."""
        words = text.split() or [""]
        pieces = [" ".join(words[start : start + PIECE_WORDS]) for start in range(0, len(words), PIECE_WORDS)]
        mean = embed(self.settings.embedder, pieces, self.cache, query=True).mean(axis=0)
        return mean / np.linalg.norm(mean)


def _ask(method: Callable[[list[Any]], Sequence[Any]], batch: list[Any]) -> list[Any]:
    return list(method(batch)) if batch else []


def _keep(rows: list[Row], check: Check, ratings: Sequence[Rating | JudgeFailed]) -> None:
    for row, rating in zip(rows, ratings, strict=True):
        if isinstance(rating, JudgeFailed):
            row.failed[check] = rating
        else:
            row.item.ratings[check.value] = rating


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
