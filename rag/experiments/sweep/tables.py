"""A sweep's tables."""

from typing import Any

import pandas as pd

from rag.analysis.rows import failed_calls
from rag.config.criteria import CriterionSettings
from rag.corpus import readable
from rag.experiments.sweep.leaderboard import by_cluster, confirmed, gain_over, standings, trial_mean
from rag.experiments.sweep.record import SweepRecord, Trial
from rag.metrics.criteria.choosing import rubric_of
from rag.views.table import Cell, Table
from rag.views.wording import interval, marked_by, name, number, with_interval

VERDICTS = {
    "better": "Confirmed: on the held-out questions the winner is better than the {}.",
    "worse": "Not confirmed: on the held-out questions the winner is worse than the {}.",
    "inconclusive": "Not confirmed: the held-out questions do not tell the winner from the {}.",
}


def short(label: str) -> str:
    """A model's name without its owner."""
    return label.rpartition("/")[2] if label.count("/") == 1 and " " not in label else label


def rows(record: SweepRecord) -> list[dict[str, Any]]:
    """Plain values for every cell, those that did not run last."""
    found: list[dict[str, Any]] = []
    for rank, cell, trial, behind, tied in standings(record):
        status = _status(cell.name == record.winner, tied) or "behind"
        row: dict[str, Any] = {"rank": rank, "cell": cell.name, **cell.labels, "status": status}
        for metric in record.metrics:
            mean, low, high, n = (round(value, 6) for value in trial_mean(trial, metric, record.tuning))
            row |= {metric: mean, f"{metric}_low": low, f"{metric}_high": high, f"{metric}_n": n}
        row |= {"difference": round(behind.mean, 6), "p": round(behind.p, 6), "errors": trial.failed}
        found.append(row | trial.model_dump(include={"seconds", "cost", "tokens", "words"}))
    for cell in record.cells:
        if not cell.trial:
            found.append(
                {"cell": cell.name, **cell.labels, "status": "screened out" if cell.screened_out else "not run"}
            )
    found += [{"cell": cell, "status": f"skipped: {cause}"} for cell, cause in record.skipped.items()]
    screened = {c.name: trial_mean(c.screening, "source_hit", record.tuning).mean for c in record.cells if c.screening}
    return [row | {"screening_source_hit": screened.get(row["cell"])} for row in found] if screened else found


def _status(won: bool, tied: bool) -> str:
    if won:
        return "winner"
    return "tied" if tied else ""


def leaderboard(record: SweepRecord, brief: bool = False) -> Table:
    """`brief` fits a terminal, or many metrics: only the ranking metric has its interval."""
    ranked = standings(record)
    priced = any(standing.trial.cost is not None for standing in ranked)
    spending = ["seconds", "cost"] if priced else ["seconds"]
    lines = []
    for rank, cell, trial, _, tied in ranked:
        scores = [_score(trial, metric, record.tuning) for metric in record.metrics]
        scores[1:] = [Cell(score.text) if brief else score for score in scores[1:]]
        status = _status(cell.name == record.winner, tied)
        spent = ["–" if value is None else f"{value:.2g}" for value in (getattr(trial, each) for each in spending)]
        lines.append([Cell(str(rank), status), *map(short, cell.labels.values()), *scores, *spent])
    axes = [axis.replace(".", " ") for axis in record.cells[0].labels]
    header = ["rank", *axes, *map(name, record.metrics), *spending]
    caption = f"{len(ranked)} cells by {name(record.metric)}, on {len(record.tuning)} tuning questions"
    notes = [
        "Tied: a paired test, corrected for the number of cells, does not tell the cell from the winner.",
        "With a mean are its 95% interval and number of questions. Seconds and cost are for one question.",
        *([marked_by(record)] if record.provenance.judge else []),
        *(f"The rubric {rubric} is unvalidated here: nobody labels a sweep's rows." for rubric in _rubrics(record)),
        *(f"{each.cell.name}: {' '.join(each.trial.doubts)}" for each in ranked if each.trial.doubts),
        *(f"Skipped {cell}: {cause}" for cell, cause in record.skipped.items()),
    ]
    if out := sum(cell.screened_out for cell in record.cells):
        notes.append(f"Screened out on retrieval alone: {out} of {len(record.cells)} cells.")
    if len({by_cluster(standing.trial, record.metric, record.tuning).n for standing in ranked}) > 1:
        notes.append("For the order, a question that only other cells could score counts as the worst score.")
    return Table(pd.DataFrame(rows(record)), header, lines, caption, notes, "No cell ran.", failures(record))


def _rubrics(record: SweepRecord) -> list[str]:
    given = map(CriterionSettings.model_validate, record.config.get("criteria", []))
    return [each.name for each in given if rubric_of(each) and each.name in record.metrics]


def confirmation(record: SweepRecord) -> Table:
    both, outcome = record.confirmation, confirmed(record)
    if not (both and outcome):
        return Table(pd.DataFrame(), [], [], if_empty=f"Unconfirmed: {record.unconfirmed} {record.split}")
    verdict, gain = outcome
    values = []
    for metric in record.metrics:
        rival, winner = (by_cluster(trial, metric, record.held_out) for trial in (both.rival, both.winner))
        means = [trial_mean(trial, metric, record.held_out).mean for trial in (both.rival, both.winner)]
        values.append((metric, *means, *(gain if metric == record.metric else gain_over(rival, winner))))
    frame = pd.DataFrame(values, columns=["metric", "rival", "winner", "difference", "low", "high", "n", "p"])
    lines = [
        (name(r.metric), number(r.rival), number(r.winner), with_interval(r.difference, r.low, r.high, True), r.n)
        for r in frame.itertuples()
    ]
    errors = both.rival.failed + both.winner.failed
    notes = [f"The winner is {record.winner}.", f"Only {name(record.metric)} decides.", record.split]
    if both.runner_up:
        notes.insert(1, f"Those are the starting settings, so it is set against the runner-up, {both.runner_up}.")
    against = "runner-up" if both.runner_up else "starting settings"
    header = ["metric", against, "winner", "difference (95% interval)", "pairs"]
    warnings = [f"{errors} held-out rows ended in an error, so there can be no verdict."] if errors else []
    return Table(frame, header, lines, VERDICTS[verdict].format(against), notes, warnings=warnings)


def examples(record: SweepRecord, questions: int, cells: int) -> Table:
    leading = standings(record)[:cells]
    lines: list[list[object]] = []
    for place, asked in enumerate(leading[0].trial.examples[:questions] if leading else []):
        lines.append([f"Question {asked.id}", Cell(readable(asked.question), readable(asked.expected_answer)), ""])
        for _, cell, trial, *_ in leading:
            for row in trial.examples[place : place + 1]:
                said = readable(trial.errors.get(row.id) or row.answer or row.document)
                chunk = readable(f"First chunk{f', from {row.document}' if row.answer else ''}: {row.chunk}")
                score = number(trial.scores[record.metric].get(row.id))
                lines.append([", ".join(map(short, cell.labels.values())), Cell(said, row.chunk and chunk), score])
    header = ["cell", "retrieved" if record.retrieval_only else "answer", name(record.metric)]
    frame = pd.DataFrame([{"cell": s.cell.name, **dict(row)} for s in leading for row in s.trial.examples[:questions]])
    return Table(frame, header, lines, notes=["Under a question stands its reference answer."])


def _score(trial: Trial, metric: str, clusters: dict[str, str]) -> Cell:
    mean, low, high, n = trial_mean(trial, metric, clusters)
    reasons = trial.undefined.get(metric, {})
    return Cell(number(mean), f"{interval(low, high)} ({n})" if n else next(iter(reasons), ""))


def failures(record: SweepRecord) -> list[str]:
    """Why the sweep stopped early, and each trial's failed calls."""
    trials = [(cell.name, trial) for cell in record.cells for trial in (cell.screening, cell.trial) if trial]
    if both := record.confirmation:
        trials += [("The winner's rival, held out", both.rival), ("The winner, held out", both.winner)]
    found = [record.stopped] if record.stopped else []
    for title, trial in trials:
        asked = max(map(len, trial.scores.values()), default=0)
        found += [f"{title}: {readable(fault)}" for fault in failed_calls(asked, trial.errors, trial.judge_errors)]
    return found
