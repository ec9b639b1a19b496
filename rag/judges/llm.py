"""A judge that asks any OpenAI-compatible model, and keeps its explanations."""

import threading
from collections import defaultdict
from typing import Annotated, Any, Literal

import json_repair
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from rag.config import JudgeSettings
from rag.judges.claim_judge import ClaimJudge, JudgeFailed, Task
from rag.judges.local.evidence import shortlist
from rag.judges.prompts import prompt
from rag.models.cache import CallCache
from rag.models.endpoint import EndpointModel
from rag.models.language import Completion, Messages
from rag.models.threads import in_threads
from rag.records.schema import Verdict

ATTEMPTS = 3
CLAIMS_A_CALL = 10
# Small enough for the 4,000 tokens that Ollama reads by default.
WINDOW_WORDS = 1200
SYNONYMS = {"yes": "supported", "true": "supported", "entailment": "supported", "contradiction": "contradicted"}
SYNONYMS |= dict.fromkeys(["no", "false", "neutral", "not supported"], "unsupported")
STRENGTH = ("unsupported", "contradicted", "supported")


def _label(value: object) -> str:
    word = str(value).strip(" .").lower().replace("_", " ")
    return SYNONYMS.get(word, word)


class Finding(TypedDict):
    explanation: Annotated[str, Field(default="")]
    verdict: Annotated[Literal["supported", "contradicted", "unsupported"], BeforeValidator(_label)]


class LLMJudge(ClaimJudge):
    def __init__(self, settings: JudgeSettings, cache: CallCache) -> None:
        super().__init__(settings, cache)
        self.name = f"llm ({settings.model})"
        self.model = EndpointModel(settings, cache)
        self.at_once = settings.concurrency
        self._counting = threading.Lock()

    def split(self, text: str, question: str) -> list[str]:
        parts = [self._ask(prompt("split", text=part, question=question), "claims", str) for part in _windows(text)]
        return list(dict.fromkeys(claim.strip() for claims in parts for claim in claims if claim.strip()))

    def write_back(self, answers: list[str]) -> list[list[str]]:
        def write(answer: str) -> list[str]:
            try:
                return self._ask(prompt("questions", answer=_windows(answer)[0]), "questions", str, 3)
            except JudgeFailed:
                return []

        return in_threads(write, answers, self.at_once)

    def verify(self, tasks: list[Task]) -> list[list[Verdict] | JudgeFailed]:
        """All the claims that face one passage go in one call."""
        facing: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for task in tasks:
            for passage in task.passages:
                facing[task.question, passage][task.claim] = None

        def check(pair: tuple[str, str]) -> dict[str, Verdict] | JudgeFailed:
            try:
                return self._check(list(facing[pair]), *pair)
            except JudgeFailed as failure:
                return failure

        found = dict(zip(facing, in_threads(check, list(facing), self.at_once, "Checking claims"), strict=True))
        results: list[list[Verdict] | JudgeFailed] = []
        for task in tasks:
            tables = [found[task.question, passage] for passage in task.passages]
            failures = [table for table in tables if isinstance(table, JudgeFailed)]
            results.append(failures[0] if failures else [t[task.claim] for t in tables if isinstance(t, dict)])
        return results

    def _check(self, claims: list[str], question: str, passage: str) -> dict[str, Verdict]:
        verdicts = {claim: Verdict(label="unsupported", score=0) for claim in claims}
        for window in _windows(passage):
            for start in range(0, len(claims), CLAIMS_A_CALL):
                batch = claims[start : start + CLAIMS_A_CALL]
                text = prompt("verify", claims=batch, question=question, passage=window)
                for claim, finding in zip(batch, self._ask(text, "verdicts", Finding, len(batch)), strict=True):
                    label = finding["verdict"]
                    if STRENGTH.index(label) >= STRENGTH.index(verdicts[claim].label):
                        verdicts[claim] = Verdict(
                            label=label,
                            score=float(label == "supported"),
                            evidence="" if label == "unsupported" else shortlist(claim, window)[0],
                            reason=finding["explanation"],
                        )
        return verdicts

    def _ask(self, text: str, key: str, kind: Any, count: int | None = None) -> list[Any]:
        """The list under `key` in the model's reply, which may be fenced, wrapped in prose or loosely quoted."""
        adapter: TypeAdapter = TypeAdapter(Annotated[list[kind], Field(min_length=count, max_length=count or 40)])
        listing = adapter.json_schema()
        listing["items"] = next(iter(listing.pop("$defs", {}).values()), listing["items"])
        if "properties" in listing["items"]:
            listing["items"]["required"] = list(listing["items"]["properties"])
        schema = {"type": "object", "properties": {key: listing}, "required": [key]}
        messages = [{"role": "user", "content": text}]
        for _ in range(ATTEMPTS):
            reply = self._complete(messages, schema)
            if reply.error and "HTTP 400" in reply.error:  # not every server takes a schema
                reply = self._complete(messages, None)
            if reply.error or reply.truncated:
                raise JudgeFailed(f"the judge failed: {reply.error or 'its reply was cut at judge.max_tokens'}")
            try:
                data = json_repair.loads(reply.text.rpartition("</think>")[2])
                return adapter.validate_python(data.get(key) if isinstance(data, dict) else data)
            except (ValidationError, ValueError, RecursionError):
                again = prompt("again", key=key, count=count)
                messages = [*messages, {"role": "assistant", "content": reply.text}, {"role": "user", "content": again}]
        raise JudgeFailed(f"the judge failed: no readable list of {key} in {ATTEMPTS} replies")

    def _complete(self, messages: Messages, schema: dict | None) -> Completion:
        [reply] = self.model.complete([messages], schema=schema)
        with self._counting:
            self.usage.prompt_tokens += reply.prompt_tokens
            self.usage.completion_tokens += reply.completion_tokens
        return reply


def _windows(text: str) -> list[str]:
    split = text.split()
    if len(split) <= WINDOW_WORDS:
        return [text] if split else []
    return [" ".join(split[start : start + WINDOW_WORDS]) for start in range(0, len(split) - 60, WINDOW_WORDS - 60)]
