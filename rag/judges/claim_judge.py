"""What our own judges share: claims in, verdicts out, and every metric from those verdicts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from rag.config import JudgeSettings
from rag.judges.local.claims import without_sources
from rag.judges.similarity import similarity
from rag.metrics.formulas import checks_for, claim_scores
from rag.metrics.score import Score
from rag.models.cache import CallCache
from rag.models.threads import in_threads
from rag.records.schema import Claim, Claims, Item, Usage, Verdict

SHORT_ANSWER = 6


@dataclass(frozen=True)
class Task:
    """One claim, to be checked against each of the passages."""

    claim: str
    question: str
    passages: tuple[str, ...]


class JudgeFailed(Exception):
    """This row can't be judged. The message becomes the reason for its scores."""


class ClaimJudge(ABC):
    name: str
    at_once = 1  # rows split at a time

    def __init__(self, settings: JudgeSettings, cache: CallCache) -> None:
        self.settings, self.cache = settings, cache
        self.used: set[str] = set()
        self.usage = Usage()

    @abstractmethod
    def split(self, text: str, question: str) -> list[str]:
        """The text's claims."""

    @abstractmethod
    def verify(self, tasks: list[Task]) -> list[list[Verdict] | JudgeFailed]:
        """For each task, a verdict for each passage."""

    @abstractmethod
    def write_back(self, answers: list[str]) -> list[list[str]]:
        """For each answer, three questions that it could be the answer to."""

    def screen(self, item: Item) -> None:
        """Raise JudgeFailed for a row that this judge can't read."""
        return

    def score(self, items: list[Item], wanted: list[set[str]]) -> list[dict[str, Score]]:
        failures: dict[int, str] = {}

        def steps(number: int) -> list[tuple[int, Claim, bool, Task]]:
            try:
                if wanted[number]:
                    self.screen(items[number])
                return [(number, *step) for step in self.plan(items[number], checks_for(wanted[number]))]
            except JudgeFailed as failure:
                failures[number] = str(failure)
                return []

        plan = [step for row in in_threads(steps, range(len(items)), self.at_once) for step in row]
        for (number, claim, against_chunks, _), verdicts in zip(
            plan, self.verify([step[3] for step in plan]), strict=True
        ):
            if isinstance(verdicts, JudgeFailed):
                failures[number] = str(verdicts)
            elif against_chunks:
                claim.chunks = verdicts
            else:
                [claim.other] = verdicts
        asked = [item for n, item in enumerate(items) if "answer_relevancy" in wanted[n] and n not in failures]
        for item, questions in zip(
            asked, self.write_back([without_sources(i.answer or "") for i in asked]), strict=True
        ):
            item.written_back = questions
        for number in failures:
            items[number].claims = None
        return [
            dict.fromkeys(metrics, failures[number]) if number in failures else self._scores(item, metrics)
            for number, (item, metrics) in enumerate(zip(items, wanted, strict=True))
        ]

    def plan(self, item: Item, checks: set[str]) -> list[tuple[Claim, bool, Task]]:
        """Split the texts into claims, and list each check that the wanted metrics need, once."""
        if not checks:
            return []
        answer, reference = without_sources(item.answer or ""), item.expected_answer or ""
        claims = item.claims = Claims()
        if checks & {"RG", "RK"}:
            claims.answer = [Claim(text=text) for text in self.split(answer, item.question)]
        if checks & {"GR", "GK"}:
            claims.reference = [Claim(**claim.model_dump()) for claim in item.expected_claims or []]
            claims.reference = claims.reference or [Claim(text=text) for text in self.split(reference, item.question)]
        chunks = tuple(chunk.headed for chunk in item.chunks or [])
        sides = {
            "RG": (claims.answer, (in_context(reference, item.question),)),
            "GR": (claims.reference, ("" if item.abstained else in_context(answer, item.question),)),
            "RK": (claims.answer, chunks),
            "GK": (claims.reference, chunks),
        }
        return [
            (claim, check.endswith("K"), Task(claim.text, item.question, passages))
            for check, (side, passages) in sides.items()
            if check in checks and passages
            for claim in side
        ]

    def _scores(self, item: Item, metrics: set[str]) -> dict[str, Score]:
        scores = claim_scores(item.claims or Claims(), metrics)
        comparisons = {
            "answer_relevancy": (item.question, item.written_back),
            "semantic_similarity": (without_sources(item.answer or ""), [item.expected_answer or ""]),
        }
        for name in metrics & comparisons.keys():
            scores[name] = similarity(*comparisons[name], self.settings.embedder, self.cache)
            self.used.add(self.settings.embedder)
        return scores


def in_context(text: str, question: str) -> str:
    """A bare phrase, such as "3.2 per cent", says something only together with its question."""
    if not question.strip() or len(text.split()) > SHORT_ANSWER or text.lower().startswith(question.lower()[:12]):
        return text
    return f"{question.strip().rstrip('?')}: {text}"
