"""Translate the probe's questions, and foreign replies back."""

import re
from pathlib import Path

from rag.config import MINILM, ModelSettings
from rag.corpus.sentences import sentences
from rag.errors import InputError
from rag.experiments import words
from rag.experiments.prompts import messages
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.models.language import language_model

PROMPT = Path(__file__).with_name("translate.j2")
ENGLISH = "English"
CODES = {"en": ENGLISH, "de": "German", "fr": "French", "ro": "Romanian", "es": "Spanish", "it": "Italian"}
LOCAL = ModelSettings(model="google/flan-t5-base", max_tokens=96, batch_size=24)
LOCAL_LANGUAGES = (ENGLISH, "German", "French", "Romanian")
SAME_MEANING = 0.75


class Translator:
    """The generator if it is behind an endpoint, or else a small model that was trained to translate."""

    def __init__(self, generator: ModelSettings, languages: list[str], cache: CallCache) -> None:
        self.languages = [CODES.get(name.lower(), name.capitalize()) for name in languages] or [ENGLISH]
        self.settings, self.cache = generator if generator.base_url else LOCAL, cache
        if not generator.base_url and (unknown := sorted(set(self.languages) - set(LOCAL_LANGUAGES))):
            raise InputError(
                f"The local translator has {', '.join(LOCAL_LANGUAGES)}. For {unknown[0]}, set generator.base_url."
            )

    def translate(self, texts: list[tuple[str, str, str]]) -> list[str]:
        """Each text from one language to another, a sentence at a time, since a small model drops the second."""
        places, prompts = [], []
        for n, (text, source, target) in enumerate(texts):
            for part in sentences(text) if source != target else []:
                places.append(n)
                prompts.append(messages(PROMPT, text=part, source=source, target=target))
        prompts = prompts if self.settings.base_url else [prompt[1:] for prompt in prompts]
        found: dict[int, list[str]] = {}
        for n, reply in zip(places, language_model(self.settings, self.cache).complete(prompts), strict=True):
            if reply.error:
                raise InputError(f"A translation failed: {reply.error}. Finished calls are kept.")
            found.setdefault(n, []).append(re.sub(r"(?<=\d),(?=\d\d?\b)", ".", reply.text))
        return [" ".join(found.get(n, [text])) for n, (text, *_) in enumerate(texts)]

    def keeps_meaning(self, question: str, back: str) -> bool:
        if question == back:
            return True
        one, other = embed(MINILM, [question, back], self.cache)
        return words.figures(question) == words.figures(back) and float(one @ other) >= SAME_MEANING
