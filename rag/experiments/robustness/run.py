"""Ask questions and their copies of one system, or of one pipeline with each retriever."""

import logging
from dataclasses import replace

from rag.analysis.rows import value_of
from rag.config import Settings
from rag.experiments.robustness.copies import MADE_BY
from rag.experiments.robustness.record import ORIGINAL, Asked, RobustnessRecord
from rag.records.schema import Item, Question, Record
from rag.runner import provenance
from rag.runner.loop import run_phase
from rag.runner.options import RunOptions
from rag.runner.workspace import Workspace
from rag.tabular.questions import QuestionSet

SCORED = ("source_hit", "reciprocal_rank", "recall", "factual_correctness")
KEPT = ("source_hit", "reciprocal_rank", "factual_correctness", "pass", "declined")


def run_robustness(
    workspace: Workspace,
    systems: dict[str, Settings],
    phase: int,
    asked: QuestionSet,
    copies: list[Question],
    answered: set[str],
) -> RobustnessRecord:
    """Only the clusters in `answered` get answers. The others get retrieval alone, which is far quicker."""
    rows, runs = [], list[Record]()
    for name, settings in systems.items():
        for answer in (True, False):
            questions = [row for row in [*asked.questions, *copies] if (row.cluster in answered) == answer]
            if not (questions := [row for row in questions if answer or row.passages]):
                continue
            logging.getLogger("rag").info(
                "%s: %s %d", name, "answering" if answer else "retrieving for", len(questions)
            )
            test_set = replace(asked, questions=questions)
            run = run_phase(
                workspace, settings, test_set, RunOptions(phase, metrics=SCORED, retrieval_only=not answer, label=name)
            )
            rows += [_row(name, item) for item in run.items]
            runs.append(run)
    origin = provenance.with_data(provenance.of_runs(runs), None, None, asked)
    return RobustnessRecord(
        created=runs[-1].created, phase=runs[0].phase, config=runs[0].config, provenance=origin, items=rows
    )


def _row(retriever: str, item: Item) -> Asked:
    return Asked(
        retriever=retriever,
        original=item.cluster,
        kind=(item.made_by or "").removeprefix(MADE_BY) if item.original else ORIGINAL,
        question=item.question,
        answer=item.answer,
        error=item.error,
        scores={name: score for name in KEPT if not item.error and (score := value_of(item, name)) is not None},
    )
