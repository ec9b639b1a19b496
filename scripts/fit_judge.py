"""Fit the local judge's weights on the fit split of the labels, and write rag/scoring/weights.json.

python scripts/fit_judge.py ../shared/labels

People labelled whole answers, so the model is logistic in an answer's weakest claim. Each set counts equally, as do
its supported and its unsupported answers. The planted errors are one more set.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from rag.experiments.validation.labels import human_labels, planted
from rag.judges.base import Reply
from rag.judges.claim_judge import Task
from rag.judges.local import checker
from rag.judges.local.judge import LocalJudge
from rag.judges.local.refusals import declines
from rag.study import Study

PENALTY = 0.001
NEVER, ALWAYS = -6.0, 8.0
SHARPNESS = 2  # of the smooth minimum over an answer's claims


def main(folder: Path) -> None:
    study = Study.load()
    rows = human_labels(folder, "fit") + planted(study.root / "data" / "planted_errors.json", study.corpus, "fit")
    rows = [row for row in rows if row.items[0].chunks and not declines(row.items[0].answer or "")]
    judge = LocalJudge(study.settings().judge, study.cache)
    tasks = [
        (n, Task(claim, item.question, tuple(chunk.headed for chunk in item.chunks or [])))
        for n, item in enumerate(row.items[0] for row in rows)
        for claim in judge.split([Reply(item.question, item.answer or "")])[0]
    ]
    examined = checker.examine([task for _, task in tasks], study.cache)
    checks = [(claim, check) for claim, found in enumerate(examined) for check in found]
    names = sorted({name for _, check in checks for name in check.features})
    features = np.array([[1, *(check.features.get(name, 0) for name in names)] for _, check in checks])
    fixed = np.array([{0.0: NEVER, 1.0: ALWAYS, None: np.nan}[checker.certain(check)] for _, check in checks])
    claim_of, row_of = np.array([claim for claim, _ in checks]), np.array([row for row, _ in tasks])
    groups = [("planted" if row.set.startswith("planted") else row.set, row.labels[0]) for row in rows]
    sizes = Counter(groups)
    importance = np.array([1 / sizes[group] / len(sizes) for group in groups])
    signs = np.array([2 * label - 1 for _, label in groups])

    def loss(weights: np.ndarray) -> float:
        claims = np.full(len(tasks), NEVER)
        np.maximum.at(claims, claim_of, np.where(np.isnan(fixed), features @ weights, fixed))
        answers = -np.log(np.bincount(row_of, np.exp(-SHARPNESS * claims), len(rows)) + 1e-9) / SHARPNESS
        return float(importance @ np.logaddexp(0, -signs * answers) + PENALTY * weights[1:] @ weights[1:])

    fitted = minimize(loss, np.zeros(len(names) + 1)).x.round(2).tolist()
    text = json.dumps(dict(zip(["bias", *names], fitted, strict=True)), indent=1)
    checker.WEIGHTS.write_text(text + "\n", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
