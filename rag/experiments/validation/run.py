"""Measure a judge against labels, by the scores that its users get."""

import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import stats

from rag.analysis.intervals import wilson
from rag.errors import InputError, resumable
from rag.experiments.registry import EXPERIMENTS
from rag.experiments.validation.labels import Labelled, human_labels, planted
from rag.experiments.validation.record import Figure, Outcome, Validation
from rag.judges.local.words import content, coverage
from rag.judges.scoring import Judge, make_judge, score_items
from rag.records.schema import Item
from rag.runner import provenance
from rag.runner.workspace import Workspace

RESAMPLES = 1000
Measure = Callable[[np.ndarray, np.ndarray], float]


@resumable()
def validation(
    study: Workspace,
    folder: Path | str,
    *,
    limit: int | None = None,
    split: str = "all",
    planted: Path | str | None = None,
    output: Path | str | None = None,
) -> Validation:
    """Measure the study's judge against the labels in a folder, and save `results/judge_DATE.json`."""
    EXPERIMENTS["validation"].check_output(study, output)
    record = validate(study, study.root / folder, split, limit, study.root / planted if planted else None)
    logging.getLogger("rag").info("Saved %s", study.store.save(record, "judge", output))
    return record


def validate(workspace: Workspace, folder: Path, split: str, limit: int | None, errors: Path | None) -> Validation:
    rows = human_labels(folder, split, limit) + (planted(errors, workspace.corpus, split, limit) if errors else [])
    if not rows:
        raise InputError(f"{folder}: no labelled row falls in the split {split}.")
    judge = make_judge(workspace.settings().judge, workspace.cache)
    outcomes = judge_rows(rows, judge)
    if unscored := sum(outcome.score is None for outcome in outcomes):
        logging.getLogger("rag").info(
            "%d of %d rows have no score: they count as unsupported, or as ties.", unscored, len(rows)
        )
    return Validation(
        created=provenance.now(),
        split=split,
        limit=limit,
        config=workspace.settings().model_dump(include={"judge"}),
        provenance=provenance.of_machine(workspace.root, judge.used).model_copy(update={"judge": judge.name}),
        figures=figures(rows, outcomes, overlap_threshold(human_labels(folder, "fit"))),
        outcomes=outcomes,
    )


def judge_rows(rows: list[Labelled], judge: Judge) -> list[Outcome]:
    for metrics, kinds in (
        (["f1", "factual_correctness"], ("preference",)),
        (["faithfulness"], ("grounded", "planted")),
    ):
        score_items(
            [item for row in rows if row.set.startswith(kinds) for item in row.items], judge, metrics, label=False
        )
    return [Outcome(set=row.set, id=row.id, label=float(np.mean(row.labels)), **_view(row)) for row in rows]


def _view(row: Labelled) -> dict[str, float | None]:
    item = row.items[0]
    if row.set == "planted_abstention":
        return {"score": float(bool(item.abstained))}
    if row.set == "preference":
        a, b = (side.scores["factual_correctness"] for side in row.items)
        return {"score": None if a is None or b is None else b - a}
    claims = item.claims.answer if item.claims else []
    weakest = min((claim.context.score for claim in claims if claim.context), default=None)
    return {"score": item.scores["faithfulness"], "belief": weakest}


def pearson(labels: np.ndarray, scores: np.ndarray) -> float:
    """Each rating is a point, as in the RAGChecker paper. `labels` has a column for each rater."""
    scores = np.repeat(scores, labels.shape[1])
    return float(np.corrcoef(labels.ravel(), scores)[0, 1]) if np.ptp(labels) and np.ptp(scores) else np.nan


def balanced_accuracy(labels: np.ndarray, scores: np.ndarray) -> float:
    """An answer counts as supported when its score is 1."""
    truth, passed = labels[:, 0] == 1, scores >= 1
    return float(passed[truth].mean() + (~passed[~truth]).mean()) / 2 if np.ptp(labels) else np.nan


def auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    truth = labels[:, 0] == 1
    if not np.ptp(labels):
        return np.nan
    return float(stats.rankdata(scores)[truth].mean() - (truth.sum() + 1) / 2) / int((~truth).sum())


def overlap(row: Labelled) -> float:
    """The baseline: the share of an answer's words in its contexts, or the difference in word F1 with the reference."""

    def f1(item: Item) -> float:
        said, wanted = content(item.answer or ""), content(item.expected_answer or "")
        return 2 * len(said & wanted) / max(len(said) + len(wanted), 1)

    if row.set == "preference":
        return f1(row.items[1]) - f1(row.items[0])
    return coverage(content(row.items[0].answer or ""), content(" ".join(c.text for c in row.items[0].chunks or [])))


def overlap_threshold(fit: list[Labelled]) -> float:
    """One threshold for all the grounded sets, fitted on the same rows as the judge."""
    sets = [
        (_labels(rows), np.array(list(map(overlap, rows)))) for name, rows in _by_set(fit).items() if "grounded" in name
    ]
    merit = {t: np.nansum([balanced_accuracy(y, x / t) for y, x in sets]) for t in np.linspace(0.5, 1, 51)}
    return float(max(merit, key=merit.__getitem__))


def figures(rows: list[Labelled], outcomes: list[Outcome], threshold: float) -> list[Figure]:
    """A row that the judge leaves unscored stays in: as a tie between two answers, or as not supported."""
    scores = {(outcome.set, outcome.id): outcome.score or 0.0 for outcome in outcomes}
    found = []
    for name, group in _by_set(rows).items():
        labels = _labels(group)
        sources = {"judge": np.array([scores[name, row.id] for row in group])}
        if name != "planted_abstention":
            sources["word overlap"] = np.array(list(map(overlap, group))) / threshold
        if all(row.published is not None for row in group):
            sources["published"] = np.array([row.published for row in group])
        for source, values in sources.items():
            about = {"set": name, "source": source, "n": len(group)}
            if name.startswith("planted"):
                right = (values >= 1) == (labels[:, 0] == 1)
                _, low, high, _ = wilson(float(right.mean()), len(right))
                found.append(Figure(metric="accuracy", value=right.mean(), low=low, high=high, **about))
                continue
            for measure in [pearson] if name == "preference" else [balanced_accuracy, auroc]:
                if not np.isnan(value := measure(labels, values)):
                    low, high = _bootstrap(measure, labels, values, [row.items[0].question or row.id for row in group])
                    found.append(Figure(metric=measure.__name__, value=value, low=low, high=high, **about))
    return found


def _bootstrap(measure: Measure, labels: np.ndarray, scores: np.ndarray, questions: list[str]) -> tuple[float, float]:
    """Questions are resampled, since several answers to one question are not independent."""
    clusters = [np.flatnonzero(np.array(questions) == question) for question in sorted(set(questions))]
    draws = np.random.default_rng(0).integers(len(clusters), size=(RESAMPLES, len(clusters)))
    picks = (np.concatenate([clusters[n] for n in draw]) for draw in draws)
    low, high = np.nanpercentile([measure(labels[pick], scores[pick]) for pick in picks], [2.5, 97.5])
    return float(low), float(high)


def _by_set(rows: list[Labelled]) -> dict[str, list[Labelled]]:
    sets = defaultdict(list)
    for row in rows:
        sets[row.set].append(row)
    return sets


def _labels(rows: list[Labelled]) -> np.ndarray:
    raters = min(len(row.labels) for row in rows)
    return np.array([row.labels[:raters] for row in rows])
