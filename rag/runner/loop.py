"""The one runner, for any system: ask, score, annotate."""

import json
import logging
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rag.config import Settings, flatten
from rag.corpus import Corpus
from rag.corpus.manifest import checksum
from rag.errors import InputError
from rag.judges.scoring import make_judge
from rag.metrics.passing import carry_over
from rag.records.schema import CITATION_METRICS, METRICS, Item, Provenance, Record
from rag.runner import provenance
from rag.runner.asking import Asker
from rag.runner.budget import Ledger, priced
from rag.runner.journal import open_journal
from rag.runner.planning import blank_items, for_repeats, knowledge_base, repeated
from rag.runner.workspace import Workspace, cites
from rag.systems.choosing import choose_system, system_name
from rag.tabular.questions import QuestionSet

if TYPE_CHECKING:
    from rag.systems.pipeline.retrieval import Retriever

log = logging.getLogger("rag")
# These change no answer, so a run resumes after they are mended or raised.
NOT_OF_THE_SYSTEM = {"judge", "cost", "cluster", "report", "gates", "risks", "sweep"}
PATIENCE = ("timeout", ".attempts", ".concurrency", ".api_key_env", ".batch_size")
# One question that always fails must not have a nightly job report the same old answers for ever.
RETRY_HOURS = 12


def run_phase(
    workspace: Workspace,
    settings: Settings,
    phase: int | None,
    test_set: QuestionSet,
    *,
    earlier: list[Record],
    limit: int | None = None,
    metrics: tuple[str, ...] = METRICS,
    retrieval_only: bool = False,
    oracle: bool = False,
    system: Any = None,
    repeats: int = 1,
    retriever: "Retriever | None" = None,
    fresh: bool = False,
    name: str = "",
    save: Callable[[Record], object] | None = None,
) -> Record:
    """Resumes an unfinished run of the same system, questions and `name`. It is finished once `save` has it whole.

    With `oracle` the generator is handed the cited passages, which shows its ceiling.
    """
    outside = system_name(settings, system)
    settings = for_repeats(settings, repeats, bool(outside))
    if outside and oracle:
        raise InputError("--oracle hands passages to the study's own generator, so an outside system can't take it.")
    if repeats > 1 and retrieval_only and not outside:
        raise InputError("Retrieval gives the same chunks each time, so --repeats does not go with --retrieval-only.")
    mode = {"limit": limit, "retrieval_only": retrieval_only, "oracle": oracle, "repeats": repeats}
    record = Record(created=provenance.now(), config=settings.model_dump(exclude={"report"}) | {"run": mode}, items=[])
    indexed = None if outside else knowledge_base(workspace, phase)
    at_hand = workspace.corpus_at_hand(test_set) if outside else workspace.corpus
    # A corpus that merely lies at hand is guarded in the record, but is not said to be the system's.
    corpus = at_hand if at_hand and (indexed or settings.corpus.path or cites(test_set, at_hand)) else None
    items = blank_items(workspace, test_set, indexed, limit)
    places = workspace.root, workspace.cache_folder, lambda: workspace.corpus
    chosen, version = choose_system(settings, *places, system) if outside else (None, "")
    judge = make_judge(settings.judge, workspace.cache)
    about = [str(workspace.root), name, phase, mode, test_set.hash, outside, version]
    with open_journal(workspace.cache_folder / "runs", _key(settings, about), fresh) as journal:
        if journal.kept.get("expires", math.inf) < time.time():
            journal.forget()
        ledger = Ledger(settings, workspace.cache, journal)
        if indexed:
            answer, used = _own(workspace, settings, indexed, items, ledger, record, retriever)
            record.phase = phase
        elif chosen:
            asker = Asker(chosen, settings, corpus, ledger, retrieval_only)
            answer, used = asker.answer, set()
            record.provenance = Provenance(system=outside, resumed=asker.resumed)
            if system is not None:
                record.config["system"] |= {"kind": "python", "function": outside.partition(" ")[2]}
            record.provenance.redistribute = at_hand.redistribute if at_hand else True
            if at_hand is None and not settings.corpus.redistribute:
                log.warning("The corpus is not at hand, so nothing can be elided from this record.")
        record.items = repeated(items, repeats)
        ledger.run(record.items, judge, CITATION_METRICS if retrieval_only else metrics, answer)
        carry_over(record.items, earlier)
        origin = provenance.of_machine(workspace.root, [*used, *judge.used])
        origin = origin.model_copy(update=record.provenance.model_dump(exclude_defaults=True))
        record.provenance = provenance.with_data(origin, corpus, indexed, test_set)
        record.provenance.judge = "" if retrieval_only else judge.name
        record.created, record.costs, record.stopped = provenance.now(), ledger.costs(record.items), ledger.stopped
        if save:
            save(record)
        if not any(item.error for item in record.items):
            journal.forget()
        elif not record.stopped and "expires" not in journal.kept:
            journal.keep("expires", time.time() + RETRY_HOURS * 3600)
    return record


def _own(
    workspace: Workspace,
    settings: Settings,
    indexed: Corpus,
    items: list[Item],
    ledger: Ledger,
    record: Record,
    retriever: "Retriever | None",
) -> tuple[Callable[[list[Item]], None], set[str]]:
    """Retrieves for our own pipeline, once however many the repeats. Returns how it answers, and the models used."""
    from rag.systems.pipeline.system import TEMPLATE, Pipeline

    pipeline = Pipeline(indexed, settings, workspace.cache, workspace.cache_folder / "chroma", retriever)
    (pipeline.hand_over_citations if record.oracle else pipeline.retrieve)(items)
    record.config["prompt"]["template"] = TEMPLATE
    record.provenance = Provenance(prompt_hash=checksum(TEMPLATE + settings.prompt.model_dump_json()))

    def answer(rows: list[Item]) -> None:
        if not record.config["run"]["retrieval_only"]:
            with ledger.paying("system"):
                pipeline.generate(rows, may_decline=not record.oracle)
            for row in rows:
                row.usage = row.usage and priced(row.usage, settings.cost, "system")

    return answer, pipeline.used


def _key(settings: Settings, about: list[Any]) -> str:
    values = flatten(settings.model_dump(mode="json", exclude=NOT_OF_THE_SYSTEM))
    deciding = {name: value for name, value in values.items() if not name.endswith(PATIENCE)}
    return checksum(json.dumps([about, deciding], sort_keys=True))[:24]
