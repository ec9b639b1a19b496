"""Seeded copies of questions, each pointing to its original."""

import itertools
import logging
import random
import re
from collections.abc import Iterable

from rag.config import MINILM, ModelSettings
from rag.errors import InputError
from rag.experiments.prompts import messages
from rag.experiments.robustness.perturbations import RULES, keeps_meaning
from rag.judges.local import words
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.models.language import language_model
from rag.records.schema import Question

KINDS = (*RULES, "paraphrase")
MADE_BY = "perturb: "
SAME_MEANING = 0.8
log = logging.getLogger("rag")


def known_kinds(kinds: Iterable[str] | str | None) -> list[str]:
    chosen = [kind.strip() for kind in (kinds.split(",") if isinstance(kinds, str) else kinds or ()) if kind.strip()]
    for kind in set(chosen) - set(KINDS):
        raise InputError(f"There is no kind of copy {kind}. Choose from {', '.join(KINDS)}.")
    return list(dict.fromkeys(chosen or KINDS))


def copies_of(
    questions: list[Question], kinds: list[str], seed: int, writer: ModelSettings, cache: CallCache, copies: int = 1
) -> list[Question]:
    """A copy depends on its question and the seed alone. One that is no change, or changes the sense, is left out."""
    found, had = [], set[tuple[str, str, str]]()
    for kind, copy in itertools.product(kinds, range(1, copies + 1)):
        name = kind if copy == 1 else f"{kind}-{copy}"
        if kind in RULES:
            texts = [RULES[kind](row.question, random.Random(f"{seed} {name} {row.question}")) for row in questions]
        else:
            texts = _paraphrases([row.question for row in questions], writer, cache)
        made = [
            row.model_copy(
                update={"id": f"{row.id}-{name}", "question": text, "original": row.cluster, "made_by": MADE_BY + kind}
            )
            for row, text in zip(questions, texts, strict=True)
            if text.strip() and text != row.question and keeps_meaning(row.question, text)
            if (kind, row.cluster, text) not in had
        ]
        had |= {(kind, row.cluster, row.question) for row in made}
        if made or copy == 1:
            log.info("%s: copies of %d of %d questions", name, len(made), len(questions))
        found += made
    if not found:
        raise InputError(f"No question could be changed by {' or '.join(kinds)}. The rules are for English.")
    return found


def _paraphrases(questions: list[str], writer: ModelSettings, cache: CallCache) -> list[str]:
    """Empty for a reply that is no question, has lost a name, or has strayed."""
    prompts = [messages("paraphrase", question=question) for question in questions]
    replies = language_model(writer, cache).complete(prompts, "Rewording")
    if failed := [reply.error for reply in replies if reply.error]:
        raise InputError(f"{len(failed)} paraphrases failed: {failed[0]}. Run the same command to try those again.")
    lines = [re.findall(r"^(?:[\w ]+: )?[\"“]?(.+\?)[\"”]?\s*$", reply.text, re.MULTILINE) for reply in replies]
    texts = [next(iter(found), "") for found in lines]
    cosines = (embed(MINILM, questions, cache) * embed(MINILM, texts, cache)).sum(axis=1)
    return [
        text if cosine >= SAME_MEANING and words.names(question) <= words.content(text) else ""
        for question, text, cosine in zip(questions, texts, cosines, strict=True)
    ]
