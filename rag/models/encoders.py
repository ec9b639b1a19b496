"""Models that read and don't write: embedders, cross-encoders and an extractive reader."""

import json
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rag.models import devices, hub
from rag.models.cache import CallCache

Pair = tuple[str, str]
BATCH = 16
MAX_TOKENS = 512


def _inputs(tokenizer: Any, *columns: Sequence[str]) -> Any:
    limit = min(tokenizer.model_max_length, MAX_TOKENS)
    inputs = tokenizer(*map(list, columns), padding=True, truncation=True, max_length=limit, return_tensors="pt")
    return inputs.to(devices.device())


def embed(
    name: str,
    texts: Sequence[str],
    cache: CallCache,
    query: bool = False,
    progress: str = "",
    precision: str = "float32",
) -> np.ndarray:
    """Unit vectors, one a text: the mean of its tokens."""
    setup = cache.identity(name, precision)

    def compute(batch: list[str]) -> list[list[float]]:
        tokenizer, model = hub.load(name, "AutoModel", setup["precision"])
        inputs = _inputs(tokenizer, batch)
        summed = (model(**inputs).last_hidden_state.float() * inputs["attention_mask"][..., None]).sum(1)
        return (summed / summed.norm(dim=1, keepdim=True)).cpu().double().numpy().round(6).tolist()

    prefix = ("query: " if query else "passage: ") if "e5-" in name else ""  # E5 models were trained with these
    prefixed = [prefix + text for text in texts]
    return np.array(cache.map(setup, prefixed, compute, BATCH, progress, portable=True, held_as=np.array))


def warn_if_cut(name: str, chunks: Sequence[str]) -> None:
    """Say how many chunks are longer than the embedder reads. This loads only its tokenizer."""
    from tokenizers import Tokenizer

    words, settings = (hub.fetch(name) / f"tokenizer{part}.json" for part in ("", "_config"))
    if not (words.is_file() and settings.is_file()):
        return
    limit = min(json.loads(settings.read_text(encoding="utf-8")).get("model_max_length") or MAX_TOKENS, MAX_TOKENS)
    tokenizer = Tokenizer.from_file(str(words))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if cut := sum(len(tokenizer.encode(chunk)) > limit for chunk in chunks if len(chunk) > limit):
        advice = "so their ends can't be found by meaning. Lower chunking.size."
        logging.getLogger("rag").warning(
            "%d of %d chunks are longer than the %d tokens that %s reads, %s", cut, len(chunks), limit, name, advice
        )


def relevance(name: str, pairs: Sequence[Pair], cache: CallCache) -> list[float]:
    """A reranker's logit for each question and passage."""

    def compute(batch: list[Pair]) -> list[float]:
        tokenizer, model = hub.load(name, "AutoModelForSequenceClassification", "float32")
        return model(**_inputs(tokenizer, *zip(*batch, strict=True))).logits[:, -1].tolist()

    return cache.map(cache.identity(name) | {"task": "relevance"}, pairs, compute, 8, portable=True)


def entailment(name: str, pairs: Sequence[Pair], cache: CallCache, progress: str = "") -> list[dict[str, float]]:
    """The logits of entailment, neutral and contradiction for each premise and hypothesis."""
    setup = cache.identity(name, "int8") | {"task": "entailment"}

    def compute(batch: list[Pair]) -> list[dict[str, float]]:
        tokenizer, model = hub.load(name, "AutoModelForSequenceClassification", setup["precision"])
        logits = model(**_inputs(tokenizer, *zip(*batch, strict=True))).logits.tolist()
        return [{model.config.id2label[n].lower(): value for n, value in enumerate(row)} for row in logits]

    return cache.map(setup, pairs, compute, BATCH, progress, portable=True)


class Extract(NamedTuple):
    """`margin` is how far the reader prefers this span of the passage to "no answer"."""

    margin: float
    text: str


def extracts(name: str, pairs: Sequence[Pair], cache: CallCache, progress: str = "") -> list[Extract]:
    """A SQuAD 2 reader's best span for each question and passage."""
    setup = cache.identity(name, "int8") | {"task": "extract"}

    def compute(batch: list[Pair]) -> list[Extract]:
        tokenizer, model = hub.load(name, "AutoModelForQuestionAnswering", setup["precision"])
        inputs = _inputs(tokenizer, *zip(*batch, strict=True))
        out = model(**inputs)
        found = []
        for n, (starts, ends) in enumerate(zip(out.start_logits.float(), out.end_logits.float(), strict=True)):
            passage = [position for position, side in enumerate(inputs.sequence_ids(n)) if side == 1] or [0]
            openings = starts[passage].cummax(0)
            best, last = (openings.values + ends[passage]).max(0)
            first, final = (inputs.token_to_chars(n, passage[place]) for place in (openings.indices[last], last))
            text = batch[n][1][first.start : final.end].strip() if first and final else ""
            found.append(Extract(float(best - starts[0] - ends[0]), text))
        return found

    return [Extract(*found) for found in cache.map(setup, pairs, compute, 8, progress, portable=True)]
