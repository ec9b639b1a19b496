"""How numbers, metrics and a run's provenance are put into words."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rag.analysis.outcomes import doubts, of_sample
from rag.analysis.rows import ANSWERABLE_RELEVANCY, ERROR, UNLABELLED, NamedRecord, label_sources, titles
from rag.corpus import readable
from rag.records.schema import (
    FAIL_GENERATION,
    FAIL_QUESTION,
    FAIL_RETRIEVAL,
    PASS,
    Annotation,
    Item,
    Lookup,
    RecordBase,
)
from rag.rounding import DIGITS, digits_to_add_up, number, percent, points
from rag.views import criteria, links
from rag.views.html import CONTROL

NAMES = {
    "pass": "pass rate",
    "answer_relevancy_answerable": "answer relevancy (answerable)",
    "f1": "F1",
    "ndcg": "nDCG",
}
LABELLERS = {"rule": "the judge", "model": "a labelling model", "human": "a person"}
COUNTED = {"pass": "passed", "declined": "declined", "source_hit": "found"}  # the metrics that are 0 or 1 on each row
OUTCOMES = {
    PASS: "passed",
    FAIL_RETRIEVAL: "failed: the passage was not retrieved",
    FAIL_GENERATION: "failed: the model got it wrong",
    FAIL_QUESTION: "failed: the question was unfair",
    ERROR: "ended in an error",
    UNLABELLED: "not marked",
}
FEW_SCORES = 4
MEANINGS = {  # of the scores that come first, in their order
    "faithfulness": "How far answers keep to the passages found.",
    "answer_relevancy": "How far answers address the question.",
    ANSWERABLE_RELEVANCY: "How far answers address the question.",
    "context_precision": "How far the useful passages come first.",
    "context_recall": "How much of what is needed the passages hold.",
    "correctness": "How far answers agree with the reference.",
    "source_hit": "How often the search finds the cited passage.",
}


def name(key: object) -> str:
    """A metric's or a question type's key, as it is shown."""
    return NAMES.get(str(key), str(key).replace("_", " "))


def first_scores(scored: Iterable[str]) -> list[str]:
    """The few of these metrics that a view opens with: those of RAGAS, and others only in place of a missing one."""
    others = [metric for metric in scored if metric not in ("pass", "declined")]
    if ANSWERABLE_RELEVANCY in others:  # the plain mean counts a right refusal as 0
        others.remove("answer_relevancy")
    return list(dict.fromkeys([*(metric for metric in MEANINGS if metric in others), *others]))[:FEW_SCORES]


def interval(low: float, high: float, signed: bool = False, digits: int = DIGITS) -> str:
    return "–" if math.isnan(low) else f"{number(low, signed, digits)} to {number(high, signed, digits)}"


def with_interval(mean: float, low: float, high: float, signed: bool = False, digits: int = DIGITS) -> str:
    """Such as "0.65 (0.50 to 0.78)", or a dash if there is no mean."""
    return "–" if math.isnan(mean) else f"{number(mean, signed, digits)} ({interval(low, high, signed, digits)})"


def level(metric: str, value: float, digits: int = DIGITS) -> str:
    """A mean: "11%" if it is a share of the questions, and "0.11" if it is a mean of scores."""
    return percent(value, digits) if metric in COUNTED else number(value, digits=digits)


def step(metric: str, change: float, digits: int = DIGITS) -> str:
    """A change in a mean: "+11 points" if that is a share of the questions, and otherwise "+0.11"."""
    return f"{points(change, True, digits)} points" if metric in COUNTED else number(change, True, digits)


def change(metric: str, mean: float, low: float, high: float, digits: int = DIGITS) -> str:
    """Such as "+33 points, 95% interval +14 to +48"."""
    written = points if metric in COUNTED else number
    return f"{step(metric, mean, digits)}, 95% interval {written(low, True, digits)} to {written(high, True, digits)}"


def from_to(row: Any) -> str:
    """A row of `Paired.differences`, such as "from 40% to 73% (+33 points, 95% interval +14 to +48)"."""
    digits = digits_to_add_up(row.a, row.b)
    before, after = (level(row.metric, mean, digits) for mean in (row.a, row.b))
    return f"from {before} to {after} ({change(row.metric, row.difference, row.low, row.high, digits)})"


def coverage(metric: str, mean: float, n: int) -> str:
    """What a mean rests on: "1 of 9 passed", or "9 scored"."""
    return f"{round(mean * n, 1):g} of {n} {COUNTED[metric]}" if metric in COUNTED and n else f"{n} scored"


def under_mean(metric: str, mean: float, low: float, high: float, n: int) -> str:
    """The small print of a table's cell: the interval, and on a second line what the mean rests on."""
    return f"{level(metric, low)} to {level(metric, high)}\n{coverage(metric, mean, n)}" if n else "none scored"


def as_shown(record: RecordBase, text: str) -> str:
    """A record's text, with any elided stretch as its first and last words."""
    may_hold_markers = record.elided or not record.provenance.redistribute  # restoring leaves those it can't find
    return readable(text) if may_hold_markers else text


def of_lookup(lookup: Lookup) -> str:
    """What the passage that our own search found shows."""
    where, belief = lookup.passage.document, number(lookup.rating.score)
    if lookup.answers:
        return f"This passage of {where} answers the question ({belief})"
    return f"The nearest passage, in {where}, does not answer the question ({belief})"


def reviewer_of(label: Annotation) -> str:
    """Such as "a person", or "Ana (a person)"."""
    return f"{label.reviewer} ({LABELLERS[label.by]})" if label.reviewer else LABELLERS[label.by]


def other_label(label: Annotation) -> str:
    """One that does not count, with who gave it, when and why."""
    when = f" on {label.at:%Y-%m-%d}" if label.at else ""
    return f"{label.label}, by {reviewer_of(label)}{when}: {label.note}".removesuffix(": ")


def no_chunks(item: Item) -> str:
    if item.chunks is not None:
        return "Nothing was retrieved."
    return "The system reports only their ids." if item.searches else "The system does not report its chunks."


def graded(grades: Mapping[str, int]) -> str:
    """The relevant ids, the best first, such as "d4 (2), d1 (1)"."""
    best = sorted((id for id in grades if grades[id] > 0), key=lambda id: -grades[id])
    more = f" and {len(best) - 20} more" if len(best) > 20 else ""
    return ", ".join(f"{id} ({grades[id]})" for id in best[:20]) + more or "none"


def of_trace(item: Item) -> str:
    """When it began, how long it took and how many tokens."""
    started, usage = item.trace and item.trace.started, item.usage
    facts = [
        f"{started:%Y-%m-%d %H:%M %Z}" if started else "",
        "" if item.seconds is None else f"{item.seconds:.2f} s",
        f"{usage.prompt_tokens + usage.completion_tokens:,} tokens" if usage else "",
    ]
    return ", ".join(filter(None, facts))


def one_line(text: object) -> str:
    """Without line breaks, or the control characters with which an answer could redraw a terminal."""
    return CONTROL.sub("", " ".join(str(text).split()))


def about(questions: int) -> str:
    """A number of questions needed, with no more figures than it deserves."""
    return "over 10,000" if questions > 10_000 else f"about {math.ceil(questions / 10) * 10:,}"


def marked_by(*records: RecordBase) -> str:
    judges = dict.fromkeys(judge_name(record.provenance.judge) for record in records if record.provenance.judge)
    return f"Marked by {' and by '.join(judges)}." if judges else "No judge is recorded."


def who_judged(runs: Sequence[NamedRecord]) -> str:
    """Which judge gave the scores, and how many of the answers a person has read."""
    human, model = (sum(label_sources(run.record)[by] for run in runs) for by in ("human", "model"))
    total = sum(len(run.record.items) for run in runs)
    by_model = f"; a model has labelled {model}" if model else ""
    told = f"{marked_by(*(run.record for run in runs))} A person has read {human} of {total} answers{by_model}."
    return _with_exceptions(told, runs)


def footnote(runs: Sequence[NamedRecord]) -> str:
    """The note under a table of scores. The site says who judged once, so there it holds only what is unusual."""
    return _with_exceptions("", runs) if links.on_site() else who_judged(runs)


def judge_name(recorded: str) -> str:
    built_in = re.fullmatch(r"local (\d+) \([^()]*\)", recorded)
    return f"the built-in judge, version {built_in[1]}" if built_in else f"the judge “{recorded}”"


def _doubts(runs: Sequence[NamedRecord]) -> list[str]:
    if len(runs) == 1:
        return doubts(runs[0].record.items)
    found = zip(titles(runs), (doubts(run.record.items) for run in runs), strict=True)
    return [f"{title}: {' '.join(sentences)}" for title, sentences in found if sentences]


def _with_exceptions(told: str, runs: Sequence[NamedRecord]) -> str:
    items = [item for run in runs for item in run.record.items]
    lost = sum(item.judge_error is not None for item in items)
    second = sum(any(rating.by for rating in item.ratings.values()) for item in items)
    sentences = [
        f"The judge failed on {lost} of {len(items)} rows." if lost else "",
        told,
        *dict.fromkeys(of_sample(run.record) for run in runs),
        f"The second opinion decided {second} of the rows." if second else "",
        *_doubts(runs),
        *criteria.notes([run.record for run in runs]),
    ]
    return " ".join(filter(None, sentences))
