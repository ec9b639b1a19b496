"""How often the rule's label is the one that a reader gave."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from rag.analysis.intervals import Estimate, mean_score
from rag.analysis.rows import NamedRecord
from rag.records.schema import LABELS, PASS


@dataclass(frozen=True)
class Agreement:
    """Agreement on the label, and on passing alone. `confusion` has the rule in rows and the reader in columns."""

    label: Estimate
    label_kappa: float | None
    passing: Estimate
    passing_kappa: float | None
    confusion: pd.DataFrame


def agreement(runs: Sequence[NamedRecord], by: str | None = None) -> Agreement:
    """Over the rows that a reader labelled. `by` keeps only the labels of a "human" or of a "model"."""
    pairs = [
        (item.proposal.label, item.annotation.label)
        for run in runs
        for item in run.record.items
        if item.proposal and item.annotation and item.annotation.by in ((by,) if by else ("human", "model"))
    ]
    passes = [(rule == PASS, reader == PASS) for rule, reader in pairs]
    counts = [[pairs.count((rule, reader)) for reader in LABELS] for rule in LABELS]
    return Agreement(
        label=mean_score(rule == reader for rule, reader in pairs),
        label_kappa=kappa(pairs),
        passing=mean_score(rule == reader for rule, reader in passes),
        passing_kappa=kappa(passes),
        confusion=pd.DataFrame(counts, index=pd.Index(LABELS, name="rule"), columns=pd.Index(LABELS, name="reader")),
    )


def kappa(pairs: Sequence[tuple[object, object]]) -> float | None:
    """Cohen's kappa. None when only one label occurs, since chance then agrees every time."""
    if len({label for pair in pairs for label in pair}) < 2:
        return None
    from sklearn.metrics import cohen_kappa_score  # slow to import, and most tables don't need it

    return float(cohen_kappa_score(*zip(*pairs, strict=True)))
