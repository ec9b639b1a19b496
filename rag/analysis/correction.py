"""The rule's pass rate, corrected by a person's labels on a random sample: prediction-powered inference."""

import math
from dataclasses import dataclass
from itertools import takewhile

from rag.analysis.intervals import Estimate, cluster_means, mean_difference, wilson
from rag.analysis.queues import shuffled
from rag.analysis.rows import passed
from rag.records.schema import PASS, Item, Record

FEWEST_LABELS = 10


@dataclass(frozen=True)
class Corrected:
    """`estimate` is None when it can't be had, and `reason` then says why. `labels` is the size of the sample."""

    estimate: Estimate | None
    labels: int
    reason: str = ""


def corrected_pass_rate(record: Record) -> Corrected:
    """The rule's pass rate over all rows, plus the mean of (person - rule) over the random sample.

    The sample is the longest start of the random queue that a person has labelled. Labels on other rows are left out,
    because rows that a reader chose to read are not typical ones.
    """
    sample = list(takewhile(_read_by_a_person, shuffled(record.items)))
    n, total = len(sample), len(record.items)
    needed = max(1, min(FEWEST_LABELS, total))
    if n < needed:
        return Corrected(None, n, f"a person has labelled {n} of the first {needed} rows of the random queue")
    predicted = cluster_means((item.cluster, _rule_passes(item)) for item in record.items)
    errors = cluster_means((item.cluster, bool(passed(item)) - _rule_passes(item)) for item in sample)
    bias = mean_difference(errors.values())
    rate = min(1.0, max(0.0, sum(predicted.values()) / len(predicted) + bias.mean))
    # Two independent errors add: of these questions as a sample, and of the rows read as a sample of these questions.
    questions, unread = wilson(rate, len(predicted)), math.sqrt(1 - n / total)
    low = rate - math.hypot(rate - questions.low, unread * (bias.mean - bias.low))
    high = rate + math.hypot(questions.high - rate, unread * (bias.high - bias.mean))
    return Corrected(Estimate(rate, max(0.0, low), min(1.0, high), len(predicted)), n)


def _read_by_a_person(item: Item) -> bool:
    return item.annotation is not None and item.annotation.by == "human"


def _rule_passes(item: Item) -> bool:
    proposal = item.annotation if item.annotation and item.annotation.by == "rule" else item.proposal
    return item.error is None and proposal is not None and proposal.label == PASS
