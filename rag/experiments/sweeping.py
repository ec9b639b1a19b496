"""Run a sweep: screen on retrieval, try the cells that are left, and confirm the winner."""

import difflib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rag.analysis.leaderboard import estimate, standings
from rag.config import Settings
from rag.config.sweep import SweepSettings
from rag.corpus import Elider
from rag.corpus.manifest import checksum
from rag.errors import InputError
from rag.experiments import provenance
from rag.experiments.holdout import FEWEST_TO_SPLIT, split_questions
from rag.experiments.trials import ANSWERING, Bench, fingerprint
from rag.experiments.workspace import Workspace
from rag.records.files import dated, write_json
from rag.records.journal import open_journal
from rag.records.questions import QuestionSet
from rag.records.schema import CITATION_METRICS, METRICS
from rag.records.sweep import Cell, Confirmation, SweepRecord

log = logging.getLogger("rag")
ANSWER_METRICS = ("factual_correctness", "semantic_similarity", "answer_relevancy", "faithfulness", "context_recall")
Cells = list[tuple[Cell, Settings]]


@contextmanager
def run_sweep(
    workspace: Workspace, start: Settings, cells: Cells, limit: int | None, fresh: bool
) -> Iterator[SweepRecord]:
    """Yields the record to be saved. Until that is done, and while any question is in error, the sweep can resume."""
    plan, metrics = start.sweep, chosen_metrics(start.sweep)
    retrieval_only = plan.retrieval_only or set(metrics) <= set(CITATION_METRICS)
    split = split_questions(workspace, start, metrics[0], limit)
    if (plan.screen or metrics[0] in CITATION_METRICS) and not any(q.passages for q in split.tuning.questions):
        raise InputError(f"{split.tuning.path.name}: no question cites a passage, so retrieval can't be scored.")
    record = SweepRecord(
        created=provenance.now(),
        phase=plan.phase,
        metric=metrics[0],
        metrics=metrics,
        retrieval_only=retrieval_only,
        config=start.model_dump(mode="json", exclude={"report", "gates", "risks", "sweep"})
        | {"sweep": plan.model_dump(exclude={"grid", "cells"}) | {"limit": limit}},
        split=split.how,
        tuning={question.id: question.cluster for question in split.tuning.questions},
        cells=[cell for cell, _ in cells],
    )
    key = checksum(f"{workspace.root} {split.tuning.hash} {[fingerprint(settings) for _, settings in cells]}")[:24]
    with open_journal(workspace.cache_folder / "sweeps", key, fresh) as journal:
        bench = Bench(workspace, plan.phase, start.cost.budget, journal, fresh)
        # Neighbours share their indexes, and then their generator, so that neither is loaded twice.
        for cell, settings in sorted(cells, key=lambda pair: pair[1].chunking.model_dump_json()):
            with _blaming(cell):
                bench.prefetch(settings, split.tuning)
        if plan.screen and not retrieval_only:
            _screen(bench, cells, split.tuning, record, plan.screen)
        left = sorted((pair for pair in cells if not pair[0].screened_out), key=lambda pair: pair[1].generator.model)
        for number, (cell, settings) in enumerate(left, 1):
            if not bench.stopped:
                log.info("Cell %d of %d: %s", number, len(left), cell.name)
            with _blaming(cell):
                cell.trial = bench.trial(settings, split.tuning, metrics, retrieval_only)
        record.unconfirmed = _confirm(bench, start, cells, split.held_out, record)
        record.created, record.provenance, record.stopped = provenance.now(), bench.provenance, bench.stopped
        yield record
        if not (record.stopped or any(trial.errors for trial in record.trials)):
            journal.forget()


def save_sweep(record: SweepRecord, workspace: Workspace, stem: str, output: Path | None) -> Path:
    """As for a run, only `results/` is published, and so elided."""
    path = output or dated(workspace.results, stem)
    if not record.provenance.redistribute and path.resolve().is_relative_to(workspace.results.resolve()):
        record = record.rewritten(Elider(workspace.local_corpus).elide, elided=True)
    return write_json(record.model_dump(mode="json"), path, replace=output is not None)


def chosen_metrics(plan: SweepSettings) -> list[str]:
    """The one that ranks comes first."""
    usual = CITATION_METRICS if plan.retrieval_only else ANSWER_METRICS
    names = plan.metrics or usual
    chosen = list(dict.fromkeys([plan.metric or (usual[0] if usual[0] in names else names[0]), *names]))
    for name in chosen:
        if name not in (known := ("pass", *METRICS)):
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise InputError(f"sweep: there is no metric {name}. The nearest is {nearest}.")
    if not plan.retrieval_only:
        return chosen
    if chosen[0] not in CITATION_METRICS:
        raise InputError(f"sweep: {chosen[0]} needs answers. Rank retrieval by one of {', '.join(CITATION_METRICS)}.")
    return [name for name in chosen if name in CITATION_METRICS]


def _screen(bench: Bench, cells: Cells, asked: QuestionSet, record: SweepRecord, keep: int) -> None:
    """Cells that differ only in how they answer pass or fall together."""
    merits = {}
    for cell, settings in cells:
        with _blaming(cell):
            cell.screening = trial = bench.trial(settings, asked, list(CITATION_METRICS), retrieval_only=True)
        if trial is None:
            return
        totals = [sum(filter(None, trial.scores[metric].values())) for metric in ("source_hit", "reciprocal_rank")]
        merits[fingerprint(settings, ANSWERING)] = totals
        cell.screening = trial.model_copy(update={"examples": []})
    if not any(cell.screening and estimate(cell.screening, "source_hit", record.tuning).n for cell, _ in cells):
        raise InputError("Retrieval can't be scored, so there is nothing to screen on. Are the chunks reported?")
    best = sorted(merits, key=merits.__getitem__, reverse=True)[:keep]
    for cell, settings in cells:
        cell.screened_out = fingerprint(settings, ANSWERING) not in best


def _confirm(bench: Bench, start: Settings, cells: Cells, held_out: QuestionSet, record: SweepRecord) -> str:
    """Names the winner and tries it on the held-out questions. Returns the reason if that can't be done."""
    ranked = standings(record)
    if bench.stopped:
        return "the budget ran out before every cell was tried, so there is no winner."
    if not estimate(ranked[0].trial, record.metric, record.tuning).n:
        return f"no cell has a score for {record.metric}, so there is no winner."
    record.winner = ranked[0].cell.name
    winner = next(settings for cell, settings in cells if cell.name == record.winner)
    if not start.sweep.confirm:
        return "sweep.confirm is off, so the winner's score may owe something to luck."
    if not held_out.questions:
        return f"no question is held out, as it takes {FEWEST_TO_SPLIT} to split a set."
    if fingerprint(winner) == fingerprint(start):
        return "the starting settings won, so there is no change to confirm."
    log.info("Confirming %s on %d held-out questions", record.winner, len(held_out.questions))
    try:
        before, after = (bench.trial(side, held_out, record.metrics, record.retrieval_only) for side in (start, winner))
    except InputError as error:
        return f"the held-out run failed: {str(error).replace(str(bench.workspace.root), '.')}"
    if not (before and after):
        return "the budget ran out."
    record.held_out = {question.id: question.cluster for question in held_out.questions}
    record.confirmation = Confirmation(start=before, winner=after)
    return ""


@contextmanager
def _blaming(cell: Cell) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}\nThe sweep stopped at {cell.name}. Its finished calls are kept.") from None
