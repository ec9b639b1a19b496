"""Stock ragas, with its own prompts, against an OpenAI-compatible endpoint."""

import asyncio
import inspect
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import openai
from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms import llm_factory
from ragas.metrics import collections
from tqdm import tqdm

from rag.config import Endpoint, JudgeSettings
from rag.errors import InputError
from rag.judges.claim_judge import JudgeFailed
from rag.judges.local.claims import without_sources
from rag.metrics.score import Score
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.models.keys import read_key
from rag.records.schema import Item, Usage

STOCK = {
    "faithfulness": collections.Faithfulness,
    "answer_relevancy": collections.AnswerRelevancy,
    "context_precision": collections.ContextPrecision,
    "context_recall": collections.ContextRecall,
    "factual_correctness": collections.FactualCorrectness,
    "semantic_similarity": collections.SemanticSimilarity,
}


class LocalEmbedding(BaseRagasEmbedding):
    def __init__(self, model: str, calls: CallCache) -> None:
        super().__init__()
        self.model, self.calls, self._turn = model, calls, threading.Lock()

    def embed_text(self, text: str, **kwargs: Any) -> list[float]:
        with self._turn:  # neither importing transformers nor its tokenizers can be shared by threads
            return embed(self.model, [text], self.calls, query=True)[0].tolist()

    async def aembed_text(self, text: str, **kwargs: Any) -> list[float]:
        return self.embed_text(text)


def async_client(settings: Endpoint, **options: Any) -> openai.AsyncOpenAI:
    key, retries = read_key(settings.api_key_env) or "none", settings.attempts - 1
    return openai.AsyncOpenAI(
        base_url=settings.base_url, api_key=key, timeout=settings.timeout, max_retries=retries, **options
    )


def explained(error: BaseException, settings: Endpoint) -> InputError | None:
    """For a fault that no other call will escape. The error's own text is never passed on: it can quote the key."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, openai.AuthenticationError | openai.PermissionDeniedError):
            return InputError(f"{settings.base_url} refused the key in {settings.api_key_env}.")
        if type(cause) is openai.APIConnectionError:
            return InputError(f"{settings.base_url}: nothing answers there. Is the server running?")
        cause = cause.__cause__ or cause.__context__
    return None


def _accepted(function: Any, **arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name in inspect.signature(function).parameters}


class StockRagasJudge:
    def __init__(self, settings: JudgeSettings, cache: CallCache) -> None:
        self.settings, self.cache = settings, cache
        self.name = f"ragas {version('ragas')} ({settings.model})"
        self.used = {settings.embedder}
        self.usage = Usage()

    def score(self, items: list[Item], wanted: list[set[str]]) -> list[dict[str, Score]]:
        rows = tqdm(list(zip(items, wanted, strict=True)), desc="Asking ragas", delay=2)
        return [{name: self._one(name, item) for name in sorted(metrics)} for item, metrics in rows]

    def _one(self, name: str, item: Item) -> Score:
        if name not in STOCK:
            return "the ragas judge does not give this metric"
        sample = _accepted(
            STOCK[name].ascore,
            user_input=item.question or "What does the text say?",
            response=without_sources(item.answer or ""),
            reference=item.expected_answer,
            retrieved_contexts=[chunk.headed for chunk in item.chunks or []],
        )
        # ragas's own cache leaves the model out of its key.
        setup = self.settings.model_dump(include={"base_url", "embedder", "max_tokens"}) | {
            "judge": self.name,
            "metric": name,
        }
        try:
            # In a thread of its own, since Jupyter's already runs an event loop.
            with ThreadPoolExecutor(1) as pool:
                return self.cache.map(
                    setup, [sample], lambda _: [pool.submit(asyncio.run, self._ask(name, sample)).result()], 1
                )[0]
        except JudgeFailed as failure:
            return str(failure)

    async def _ask(self, name: str, sample: dict[str, Any]) -> float:
        settings = self.settings
        counting = openai.DefaultAsyncHttpxClient(event_hooks={"response": [self._count]})
        async with async_client(settings, http_client=counting) as client:
            llm = llm_factory(settings.model, client=client, max_tokens=settings.max_tokens)
            parts = _accepted(STOCK[name], llm=llm, embeddings=LocalEmbedding(settings.embedder, self.cache))
            try:
                value = float((await STOCK[name](**parts).ascore(**sample)).value)
            except InputError:
                raise
            except Exception as error:  # ragas passes on whatever its client and its parser raise
                raise explained(error, settings) or JudgeFailed(f"the judge failed: {type(error).__name__}") from None
        if math.isnan(value):
            raise JudgeFailed("the judge failed: ragas found no statement")
        return min(max(value, 0.0), 1.0)

    async def _count(self, response: Any) -> None:
        with suppress(ValueError, LookupError, TypeError):  # not every reply reports its tokens
            usage = json.loads(await response.aread())["usage"]
            self.usage += Usage(prompt_tokens=usage["prompt_tokens"], completion_tokens=usage["completion_tokens"])
