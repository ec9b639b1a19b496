"""The study's tables. Each takes runs, and returns a `Table` that displays itself and keeps its numbers in `.frame`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rag.analysis import frames
from rag.analysis.causes import Cause, by_cause
from rag.analysis.commonest import ranking_caveat
from rag.analysis.documents import Documents, citing_questions, displacing
from rag.analysis.intervals import Estimate
from rag.analysis.rows import NamedRecord, label_sources, passed, titles
from rag.records.review.labels import given_label
from rag.records.schema import PASS, Question
from rag.review import agreement as agreeing
from rag.review.agreement import corrected_pass_rate
from rag.rounding import percent
from rag.views.links import QuestionIds
from rag.views.summary import Summary
from rag.views.table import Cell, Table
from rag.views.wording import (
    LABELLERS,
    as_shown,
    first_scores,
    footnote,
    interval,
    level,
    name,
    number,
    reviewer_of,
    under_mean,
    with_interval,
)

READING = "Under each figure are its 95% interval and the questions it rests on. An undefined score is left out."
GOOD_ANSWERS = {
    "factual": "gives one fact from one passage",
    "explanation": "gives several linked points",
    "comparison": "draws on two documents, so retrieval must find both",
    "not in corpus": "declines, because no document holds the answer",
}


def summary(run: NamedRecord, by: str | None = None, all_scores: bool = False, title: str = "") -> Table:
    """One run's pass rate and its first few scores, with the rest folded away. With `by`, a column for each group."""
    table = _every_score(run, by, title or titles([run])[0])
    if all_scores:
        return table
    first = [name(metric) for metric in ("pass", *first_scores(table.frame.metric[table.frame.n > 0]))]
    rows = {row[0]: row for row in table.rows}
    opening = [rows.pop(metric) for metric in first if metric in rows]
    ordered = [*opening, *rows.values()]
    return Summary(table.frame, table.header, ordered, table.caption, table.notes, first=len(opening))


def _every_score(run: NamedRecord, by: str | None, title: str) -> Table:
    frame = frames.means([run], by)
    rate, items = frames.pass_rate(run.record), run.record.items
    caption = f"{title}: no row has a label, so there is no pass rate."
    talks = any(item.conversation for item in items)
    if rate.n:
        counted = f"{round(rate.mean * rate.n, 1):g} of {rate.n} questions pass"
        caption = f"{title}: {counted}, which is {percent(rate.mean)} (95% interval {_range(rate)})."
    unlabelled = sum(passed(item) is None for item in items)
    if lost := sum(item.judge_error is not None for item in items):
        caption = f"{lost} of {len(items)} rows are unscored, in whole or part, because the judge failed. {caption}"
    elif rate.n and unlabelled:
        caption = f"{unlabelled} of {len(items)} rows have no label. {caption}"
    notes = [footnote([run])]
    if errors := sum(item.error is not None for item in items):
        notes.append(f"{errors} ended in an error, and count as not passing.")
    if (clusters := len({item.cluster for item in items})) < len(items):
        unit = "a conversation, or for a question" if talks else "a question"
        notes.append(
            f"The {len(items)} answers count as {clusters} rows: one for {unit}, its repeats and copies. "
            "In the pass rate every answer counts, and only the interval allows for this."
        )
    if unseen := sum(item.history_unseen for item in items):
        notes.append(f"The system could not be given the history of {unseen} rows, and was asked without it.")
    if rate.n and unlabelled:
        notes.append(f"{unlabelled} have no label, and are not in the pass rate.")
    if corrected := corrected_pass_rate(run.record).estimate:
        notes.append(f"The judge's pass rate, corrected by a person's random sample: {with_interval(*corrected[:3])}.")
    if by:
        groups = sorted(set(frame[by]))
        header = ["metric", *(name(group) if by in ("type", "turn") else f"{name(by)}: {group}" for group in groups)]
        return Table(frame, header, _grid(frame, "metric", by, groups), caption, [READING, *notes])
    header = ["metric", "mean", "95% interval", "rows scored"]
    rows = [[name(r.metric), number(r.mean), interval(r.low, r.high), f"{r.n} of {r.rows}"] for r in frame.itertuples()]
    if len({item.follows_up for item in items}) > 1:
        split = {line[0]: line[1:] for line in _grid(frames.means([run], "turn"), "metric", "turn", frames.TURNS)}
        header, rows = [*header, *(f"{turn}s" for turn in frames.TURNS)], [row + split[row[0]] for row in rows]
    return Table(frame, header, rows, caption, notes)


def scores(runs: Sequence[NamedRecord], metrics: Sequence[str] | None = frames.HEADLINE) -> Table:
    """Metrics down, runs across. `metrics=None` gives them all, and the default includes the study's criteria."""
    if metrics is frames.HEADLINE:
        metrics = [*metrics, *dict.fromkeys(name for run in runs for name in run.record.criteria)]
    frame = frames.means(runs, metrics=metrics)
    rows = _grid(frame, "metric", "title", titles(runs))
    reviewed = {bool(given_label(item)) for run in runs for item in run.record.items if item.annotation}
    if rows and rows[0][0] == name("pass") and len(reviewed) > 1:  # only the judge has then read them all alike
        alone = [mean_cell("pass", *agreeing.judge_pass_rate(run.record)) for run in runs]
        rows.insert(1, ["pass rate, by the judge alone", *alone])
    return Table(frame, ["metric", *titles(runs)], rows, notes=[READING, footnote(runs)])


def by_type(runs: Sequence[NamedRecord], metric: str = "pass") -> Table:
    """One metric, with question types down and runs across."""
    frame = frames.means(runs, "type", [metric])
    rows = _grid(frame, "type", "title", titles(runs))
    return Table(frame, [name(metric), *titles(runs)], rows, notes=[READING, footnote(runs)])


def abstention(runs: Sequence[NamedRecord]) -> Table:
    """How often each run declined, by whether it could have answered."""
    frame = frames.abstention(runs)
    rows = [(r.title, r.questions, mean_cell("declined", r.mean, r.low, r.high, r.n)) for r in frame.itertuples()]
    notes = ["Not indexed: the corpus holds the answer, but this run's knowledge base does not."]
    return Table(frame, ["run", "questions", "declined"], rows, notes=notes)


def interference(run: NamedRecord, top: int = 10) -> Table:
    """The documents that most often took the place of a cited passage."""
    frame = displacing(run.record)
    rows = [
        (Cell(r.title or r.document, r.document), r.chunks, QuestionIds(r.questions, run=run.name))
        for r in frame.head(top).itertuples()
    ]
    header = ["retrieved instead", "chunks", "questions whose passage was missed"]
    return Table(frame, header, rows, if_empty="No other document took the place of a cited passage.")


def patterns(runs: Sequence[NamedRecord]) -> Table:
    """Failures by cause and run, the last run's commonest first, each with the change worth trying."""
    found = [by_cause(run.record.items) for run in runs]
    causes = dict.fromkeys(cause for rows in reversed(found) for cause in rows)

    def line(cause: Cause) -> tuple[object, ...]:
        counts = [len(rows.get(cause, [])) for rows in found]
        return Cell(cause.name, cause.meaning), cause.stage, *counts, cause.worth_trying(runs[-1].record)

    lines = [line(cause) for cause in causes if cause.fails]
    totals = [f"{sum(passed(item) is False for item in run.record.items)} of {len(run.record.items)}" for run in runs]
    lines += [("all failures", "", *totals, "")] if causes else []
    lines += [line(cause) for cause in causes if not cause.fails]
    notes = [] if all(cause.fails for cause in causes) else ["The lines under the total are not among the failures."]
    notes += [ranking_caveat(found[-1])] if runs else []
    header = ["cause", "stage", *titles(runs), "worth trying"]
    return Table(frames.causes(runs), header, lines, notes=notes, if_empty="No question failed.")


def agreement(runs: Sequence[NamedRecord], by: str | None = None) -> Table:
    """The judge's labels against the reviewers', with agreement and kappa. `by` is "human" or "model"."""
    found = agreeing.agreement(runs, by)
    if not found.label.n:
        unchecked = "No reviewer has labelled a row, corrections aside, so the judge is unchecked."
        return Table(found.confusion, [], [], if_empty=unchecked)
    rows = "one row" if found.label.n == 1 else f"{found.label.n} rows"
    sources = {kind for run in runs for kind in label_sources(run.record)} - {"rule"}
    reviewer = " or ".join(LABELLERS[kind] for kind in ([by] if by else sorted(sources)))
    caption = (
        f"On {rows}, the judge and {reviewer} agree on pass or fail {_how_often(found.passing)}, "
        f"and on the exact label {_how_often(found.label)}."
    )
    kappas = (
        f"Cohen's kappa, where 0 is chance and 1 is full agreement, is {number(found.passing_kappa)} for pass or fail "
        f"and {number(found.label_kappa)} for the label."
    )
    if (between := agreeing.between_reviewers(runs, by)).label.n:
        pairs = "one pair" if between.label.n == 1 else f"{between.label.n} pairs"
        caption += (
            f" In {pairs} of labels, two reviewers agree with each other on pass or fail "
            f"{_how_often(between.passing)}, and on the exact label {_how_often(between.label)}."
        )
        kappas += f" Between reviewers it is {number(between.passing_kappa)} and {number(between.label_kappa)}."
    header = ["the judge said", *(f"in review: {label}" for label in found.confusion.columns)]
    return Table(found.confusion, header, list(found.confusion.itertuples()), caption, [kappas, footnote(runs)])


def judge_alone(runs: Sequence[NamedRecord]) -> Table:
    """Each run's pass rate as published and by the judge's own labels, and how far its doubts foretold a change."""
    header = ["run", "pass rate after review", "by the judge alone", "the judge was unsure of", "and sure of"]
    rows: list[list[Cell]] = []
    for title, run in zip(titles(runs), runs, strict=True):
        rates = frames.pass_rate(run.record), agreeing.judge_pass_rate(run.record)
        judged = [(item.proposal, passed(item)) for item in run.record.items if item.proposal and item.error is None]
        cells = []
        for unsure in (True, False):
            changed = [(own.label == PASS) != passes for own, passes in judged if own.unsure == unsure]
            cells.append(Cell(str(len(changed)), f"{sum(changed)} overruled" if changed else ""))
        rows.append([Cell(title), *(mean_cell("pass", *rate) for rate in rates), *cells])
    frame = pd.DataFrame([[cell.text for cell in row] for row in rows], columns=header)
    note = "Under each rate is its 95% interval. Overruled means that review turned a pass into a fail, or the reverse."
    return Table(frame, header, rows, notes=[note], if_empty="There is no run yet.")


def disagreements(runs: Sequence[NamedRecord]) -> Table:
    """The rows on which reviewers differ, with each one's latest label and note."""
    rows = [
        (title, id, reviewer_of(label), label.label, as_shown(run.record, label.note))
        for title, run in zip(titles(runs), runs, strict=True)
        for id, labels in agreeing.disputed(run.record).items()
        for label in labels
    ]
    header = ["run", "id", "reviewer", "label", "note"]
    return Table(
        pd.DataFrame(rows, columns=header), header, rows, if_empty="There is no row on which reviewers differ."
    )


def corrected(runs: Sequence[NamedRecord]) -> Table:
    """Each run's pass rate as corrected by a person's labels on the random queue, or why there is none."""
    frame = pd.DataFrame([vars(corrected_pass_rate(run.record)) for run in runs], index=titles(runs))
    if not any(label_sources(run.record)["human"] for run in runs):
        return Table(frame, [], [], if_empty="No person has labelled a row yet, so there is nothing to correct it by.")
    rows = [
        (r.Index, r.labels, with_interval(*r.estimate[:3]) if r.estimate else Cell("–", r.reason))
        for r in frame.itertuples()
    ]
    return Table(frame, ["run", "rows in the sample", "corrected pass rate (95% interval)"], rows)


def documents(documents: Documents, questions: Sequence[Question]) -> Table:
    """The corpus, each document with a link and the questions that cite it."""
    frame = citing_questions(documents, questions)
    about = ["date", "speaker"] if frame.speaker.nunique() > 1 else ["date"]
    rows = [
        (*(getattr(r, key) for key in about), Cell(r.title or r.document, r.document, r.url), QuestionIds(r.questions))
        for r in frame.itertuples()
    ]
    return Table(frame, [*about, "document", "cited by"], rows)


def questions(questions: Sequence[Question]) -> Table:
    """A test set: each question with its reference answer and source."""
    rows = [
        (
            Cell(QuestionIds([q.id]), name(q.type or "")),
            q.question,
            Cell(q.expected_answer or ("None: it should decline." if q.unanswerable else "–"), ", ".join(q.documents)),
        )
        for q in questions
    ]
    return Table(pd.DataFrame([q.model_dump() for q in questions]), ["id", "question", "reference"], rows)


def question_types(questions: Sequence[Question]) -> Table:
    """How many questions are of each type that the test set has, whatever its case."""
    counts = Counter(name((question.type or "untyped").strip().casefold()) for question in questions)
    rows = [(kind, count, GOOD_ANSWERS.get(kind, "agrees with the reference")) for kind, count in counts.most_common()]
    header = ["type", "questions", "a good answer"]
    return Table(pd.DataFrame(rows, columns=header), header, rows)


def mean_cell(metric: str, mean: float, low: float, high: float, n: int) -> Cell:
    """Such as "11%", over "0% to 48%" and "1 of 9 passed"."""
    return Cell(level(metric, mean), under_mean(metric, mean, low, high, n))


def _how_often(share: Estimate) -> str:
    return f"{percent(share.mean)} of the time (95% interval {_range(share)})"


def _range(share: Estimate) -> str:
    return f"{percent(share.low)} to {percent(share.high)}"


def _grid(frame: pd.DataFrame, down: str, across: str, columns: Sequence[str]) -> list[list[Any]]:
    cells = {
        (getattr(r, down), getattr(r, across)): mean_cell(r.metric, r.mean, r.low, r.high, r.n)
        for r in frame.itertuples()
    }
    return [[name(key), *(cells.get((key, column), "–") for column in columns)] for key in frame[down].unique()]
