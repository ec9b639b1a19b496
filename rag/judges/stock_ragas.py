"""Stock ragas metrics, with our endpoint as their language model and our embedder. Importing this imports ragas."""

import inspect
import math
import threading
from typing import Any

from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.metrics import collections

from rag.judges.asking import JsonEndpoint
from rag.metrics.ragas_bridge import run
from rag.metrics.score import Code, Score, Undefined
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.records.schema import Item

NO_STATEMENT = Undefined(Code.NOT_SCORED, "ragas found no statement")


class EndpointLLM(InstructorBaseRagasLLM):
    """ragas's prompts go through our client, so they share its cache, retries, errors and count of tokens."""

    def __init__(self, endpoint: JsonEndpoint) -> None:
        self.endpoint = endpoint

    def generate(self, prompt: str, response_model: Any) -> Any:
        return self.endpoint.ask(prompt, response_model)

    async def agenerate(self, prompt: str, response_model: Any) -> Any:
        return self.generate(prompt, response_model)


class LocalEmbedding(BaseRagasEmbedding):
    def __init__(self, model: str, calls: CallCache) -> None:
        super().__init__()
        self.model, self.calls, self._turn = model, calls, threading.Lock()

    def embed_text(self, text: str, **kwargs: Any) -> list[float]:
        with self._turn:  # neither importing transformers nor its tokenizers can be shared by threads
            return embed(self.model, [text], self.calls, query=True)[0].tolist()

    async def aembed_text(self, text: str, **kwargs: Any) -> list[float]:
        return self.embed_text(text)


def stock_score(class_name: str, item: Item, endpoint: JsonEndpoint, embeddings: LocalEmbedding) -> Score:
    """The score that this class of `ragas.metrics.collections` gives. Raises `JudgeFailed`."""
    kind = getattr(collections, class_name)
    parts = {"llm": EndpointLLM(endpoint), "embeddings": embeddings}
    value = run(
        kind(**{name: part for name, part in parts.items() if name in inspect.signature(kind).parameters}), item
    )
    return NO_STATEMENT if math.isnan(value) else min(max(value, 0.0), 1.0)
