import json

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from rag import InputError, Study
from rag.experiments.validation import run as validation
from rag.experiments.validation.labels import human_labels


def test_the_measures_match_scikit_learn():
    random = np.random.default_rng(0)
    labels, scores = random.integers(2, size=(50, 1)), random.integers(4, size=50) / 3
    assert validation.auroc(labels, scores) == pytest.approx(roc_auc_score(labels[:, 0], scores))
    assert validation.balanced_accuracy(labels, scores) == pytest.approx(
        balanced_accuracy_score(labels[:, 0], scores == 1)
    )


def test_no_question_is_both_fitted_on_and_reported_on(labels):
    fit, held = ({row.items[0].question for row in human_labels(labels, split)} - {""} for split in ("fit", "held-out"))
    assert fit and held and not fit & held


def test_a_folder_of_labels_is_scored_and_saved_without_its_text(study_folder):
    folder = study_folder / "labels"
    folder.mkdir()
    true, false = "The toll is 4 euro.", "The toll is 9 euro."
    grounded = [
        {"id": a, "question": "", "contexts": [true], "answer": t, "supported": t == true}
        for a, t in enumerate([true, false])
    ]
    pairs = [(false, true, 2), (true, false, -2)]
    preference = [
        {
            "id": rating,
            "question": "Toll?",
            "reference": true,
            "answer_a": a,
            "answer_b": b,
            "human": {"overall": [rating] * 2},
        }
        for a, b, rating in pairs
    ]
    for name, rows in (("grounded_toll", grounded), ("preference", preference)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    study = Study.load(study_folder / "rag.toml")
    table = study.validate(folder).table()
    assert table == {"preference": {"pearson": 1}, "grounded_toll": {"balanced_accuracy": 1, "auroc": 1}}
    assert study.validation().table() == table
    assert "euro" not in next((study_folder / "results").glob("judge_*.json")).read_text(encoding="utf-8")
    (folder / "grounded_toll.jsonl").write_text('\n{"id": 1}', encoding="utf-8")
    with pytest.raises(InputError, match=r"grounded_toll\.jsonl, line 2: question is missing"):
        study.validate(folder)
