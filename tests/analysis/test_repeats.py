import math

import numpy as np
import pytest

from rag.analysis.repeats import components


def test_the_components_of_numbers_worked_by_hand():
    parts = components([[0, 0.2], [0.8, 1], []])
    assert parts == pytest.approx((0.5, 0.31, 0.02, 2, 4))
    assert math.isnan(components([[1], [0]]).between_runs) and math.isnan(components([]).mean)
    assert math.isnan(components([[1, 1], [1, 1]]).share_of_runs)


@pytest.mark.parametrize(("questions", "runs"), [(0.04, 0.01), (0.0, 0.04), (0.02, 0.0)])
def test_planted_variances_are_found_although_rows_are_missing(questions, runs):
    random = np.random.default_rng(0)
    levels = random.normal(0, questions**0.5, 3000)
    parts = components([list(random.normal(level, runs**0.5, random.integers(1, 5))) for level in levels])
    assert (parts.between_questions, parts.between_runs) == pytest.approx((questions, runs), abs=0.003)
