"""The default judge: rules and small models on the CPU, with no key."""

from rag.config import MINILM
from rag.judges.base import Reply
from rag.judges.claim_judge import ClaimJudge, Task
from rag.judges.local import checker, refusals, words
from rag.judges.local.claims import split_claims
from rag.models.needs import Needs
from rag.records.schema import Rating, Verdict


class LocalJudge(ClaimJudge):
    name = "local 2 (a small entailment model, on ragas's definitions)"

    def needs(self) -> Needs:
        needs = super().needs()
        needs.models += [MINILM, checker.ENTAILMENT_MODEL]
        return needs

    def declines(self, replies: list[Reply]) -> list[bool]:
        return [refusals.declines(reply.text) for reply in replies]

    def split(self, replies: list[Reply]) -> list[list[str]]:
        return [split_claims(reply.text) for reply in replies]

    def verify(self, tasks: list[Task]) -> list[list[Verdict]]:
        self.used.update([MINILM, checker.ENTAILMENT_MODEL])
        return checker.verify(
            [
                task._replace(passages=tuple(checker.in_context(p, task.question) for p in task.passages))
                for task in tasks
            ],
            self.cache,
        )

    def correctness(self, replies: list[Reply]) -> list[Rating]:
        """The share of the reference's claims that the answer supports."""
        claims = [split_claims(reply.reference) or [reply.reference] for reply in replies]
        tasks = [Task(claim, r.question, (r.text,)) for r, own in zip(replies, claims, strict=True) for claim in own]
        found = iter(self.verify(tasks))
        return [Rating(score=sum(next(found)[0].credit for _ in own) / len(own)) for own in claims]

    def relevancy(self, replies: list[Reply]) -> list[Rating]:
        """The share of the question's words that the reply takes up."""
        return [Rating(score=words.coverage(words.content(r.question), words.content(r.text))) for r in replies]
