"""What a run will ask, of which documents and with which settings."""

import logging

from rag.config import PHASES, Settings
from rag.corpus import Corpus
from rag.errors import InputError
from rag.records.schema import Item
from rag.runner.workspace import Workspace, cites
from rag.tabular.passages import cite
from rag.tabular.questions import QuestionSet, problems, stratified

DEFAULT_TEMPERATURE = 0.7
MAX_REPEATS = 100


def knowledge_base(workspace: Workspace, phase: int | None) -> Corpus:
    """With no phase, the whole corpus."""
    if phase is not None and phase not in PHASES:
        raise InputError(f"There is no phase {phase}. The phases are 0, 1, 2 and 3.")
    corpus = workspace.corpus
    return corpus if phase is None or phase > 1 else corpus.subset([workspace.first_document()] if phase else [])


def blank_items(
    workspace: Workspace, test_set: QuestionSet, indexed: Corpus | None, limit: int | None = None
) -> list[Item]:
    """Without `indexed` they are for an outside system, and their citations resolve only if the corpus is at hand."""
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise InputError("limit: give a whole number from 1.")
    corpus = workspace.corpus if indexed else workspace.corpus_at_hand(test_set)
    if corpus and not indexed and not cites(test_set, corpus):
        corpus = None
    if corpus and (found := problems(test_set, corpus)):
        more = [f"… and {len(found) - 5} more. Are these the questions for this corpus?"] if len(found) > 5 else []
        raise InputError("\n".join(found[:5] + more))
    return [
        Item(
            **question.model_dump(),
            citations=cite(question, corpus) if corpus else [],
            in_knowledge_base=set(question.documents) <= set(indexed.documents)
            if indexed and question.documents
            else None,
        )
        for question in stratified(test_set.questions, limit, workspace.settings.corpus.first_document)
    ]


def repeated(items: list[Item], repeats: int) -> list[Item]:
    if repeats == 1:
        return items
    return [
        item.model_copy(update={"id": f"{item.id}-r{repeat}", "original": item.cluster, "repeat": repeat}, deep=True)
        for item in items
        for repeat in range(1, repeats + 1)
    ]


def for_repeats(settings: Settings, repeats: int, outside: bool) -> Settings:
    """At temperature 0 our generator would say the same each time. An outside system keeps its own temperature."""
    if not isinstance(repeats, int) or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats: give a whole number from 1 to {MAX_REPEATS}.")
    if repeats == 1 or outside or settings.generator.temperature:
        return settings
    logging.getLogger("rag").info("generator.temperature is 0, so the repeats are sampled at %g.", DEFAULT_TEMPERATURE)
    generator = settings.generator.model_copy(update={"temperature": DEFAULT_TEMPERATURE})
    return settings.model_copy(update={"generator": generator})
