"""Language models: one that runs in this process, and the choice between it and an endpoint."""

import itertools
import json
import time
import zlib
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Protocol

from rag.config import ModelSettings
from rag.errors import InputError
from rag.models import hub
from rag.models.cache import CallCache
from rag.models.endpoint import EndpointModel
from rag.models.replies import Completion, Messages


class LanguageModel(Protocol):
    def complete(self, prompts: list[Messages], progress: str = "", repeat: int = 0) -> list[Completion]:
        """Above temperature 0, each `repeat` is a sample of its own."""


@dataclass
class LocalModel:
    """A Hugging Face chat or sequence-to-sequence model. A sample is seeded by its prompt and repeat."""

    settings: ModelSettings
    cache: CallCache

    def complete(self, prompts: list[Messages], progress: str = "", repeat: int = 0) -> list[Completion]:
        if not prompts:
            return []
        setup: dict[str, Any] = {"max_tokens": self.settings.max_tokens}
        setup |= self.cache.identity(self.settings.model, self.settings.precision)
        if self.settings.temperature:
            setup |= {"temperature": self.settings.temperature, "repeat": repeat}
        generate = partial(_generate, setup)
        replies = self.cache.map(setup, prompts, generate, self.settings.batch_size, progress, portable=True)
        return [Completion(**reply) for reply in replies]


def _generate(setup: dict[str, Any], prompts: list[Messages]) -> list[dict[str, Any]]:
    from transformers import AutoConfig

    from rag.models.decoding import decode, generate_options

    name, limit, temperature = setup["model"], setup["max_tokens"], setup.get("temperature", 0)
    seeds = [zlib.crc32(json.dumps([prompt, setup.get("repeat")], sort_keys=True).encode()) for prompt in prompts]
    seq2seq = AutoConfig.from_pretrained(hub.fetch(name)).is_encoder_decoder
    head = "AutoModelForSeq2SeqLM" if seq2seq else "AutoModelForCausalLM"
    tokenizer, model = hub.load(name, head, setup["precision"])
    ids = [_encode(tokenizer, prompt) for prompt in prompts]
    room = getattr(model.config, "max_position_embeddings", 8192) - limit
    if (longest := max(map(len, ids))) > room:
        raise InputError(f"A prompt has {longest} tokens and {name} has room for {room}. Use fewer or smaller chunks.")
    ends = model.generation_config.eos_token_id
    stop = set(ends if isinstance(ends, list) else [ends])
    started = time.perf_counter()
    if seq2seq:
        batch = tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(model.device)
        padded = model.generate(**batch, **generate_options(limit, temperature, seeds)).tolist()
        written = [[token for token in row if token != tokenizer.pad_token_id] for row in padded]
    else:
        shared = [_examples(tokenizer, prompt, row) for prompt, row in zip(prompts, ids, strict=True)]
        written = decode(model, ids, shared, limit, stop, temperature, seeds)
    seconds = (time.perf_counter() - started) / len(prompts)
    texts = tokenizer.batch_decode(written, skip_special_tokens=True)
    return [
        asdict(Completion(text.strip(), len(prompt), len(out), seconds, truncated=stop.isdisjoint(out)))
        for text, prompt, out in zip(texts, ids, written, strict=True)
    ]


def _examples(tokenizer: Any, messages: Messages, ids: list[int]) -> int:
    """How many of a prompt's tokens are worked examples. The batch must have no say in this, or it would in replies."""
    last = max(number for number, message in enumerate(messages) if message["role"] == "user")
    pairs = zip(_encode(tokenizer, messages[:last]) if last > 1 else [], ids[:-1], strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _encode(tokenizer: Any, messages: Messages) -> list[int]:
    plain = []
    for message in messages:
        content = message["content"]
        for token in tokenizer.get_added_vocab():  # a document that spells out a control token must not end the turn
            if len(token.strip()) > 2:
                content = content.replace(token, f"{token[0]} {token[1:]}")
        plain.append(message | {"content": content})
    if not tokenizer.chat_template:
        return tokenizer("\n\n".join(message["content"] for message in plain))["input_ids"]
    begun = plain[-1]["role"] == "assistant"
    options = {"add_generation_prompt": not begun, "continue_final_message": begun, "return_dict": True}
    return tokenizer.apply_chat_template(plain, **options)["input_ids"]


def language_model(settings: ModelSettings, cache: CallCache) -> LanguageModel:
    return EndpointModel(settings, cache) if settings.base_url else LocalModel(settings, cache)
