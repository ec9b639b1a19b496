import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from rag.analysis.intervals import mean_difference, mean_score

SHAPES = {
    "two peaks": (mean_score, 0.5, lambda draw, size: draw.beta(0.3, 0.3, size)),
    "skewed": (mean_score, 0.8, lambda draw, size: draw.beta(8, 2, size)),
    "rare zeros": (mean_score, 0.81, lambda draw, size: draw.choice([0, 0.9], size, p=[0.1, 0.9])),
    "mostly passes": (mean_score, 0.9, lambda draw, size: draw.choice([0, 1], size, p=[0.1, 0.9])),
    "flips": (mean_difference, 0.2, lambda draw, size: draw.choice([-1, 0, 1], size, p=[0.05, 0.7, 0.25])),
    "rare gains": (mean_difference, 0.1, lambda draw, size: draw.choice([0, 1], size, p=[0.9, 0.1])),
}


@pytest.mark.parametrize("n", [5, 10, 20, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_coverage(shape, n):
    estimate, truth, sample = SHAPES[shape]
    found = [estimate(values) for values in sample(np.random.default_rng(0), (600, n))]
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.93


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (3, 7), (26, 40), (40, 40)])
def test_shares_get_the_exact_interval(hits, n):
    expected = binomtest(hits, n).proportion_ci(method="exact")
    assert mean_score([1] * hits + [0] * (n - hits)) == pytest.approx((hits / n, expected.low, expected.high, n))


def test_undefined_is_not_zero():
    assert mean_score([0.5, None, math.nan, 1.0])[::3] == (0.75, 2)
    assert mean_score([None]).n == 0
    assert math.isnan(mean_difference([]).mean)


def test_equal_values_give_a_width_that_shrinks():
    few, many = mean_difference([0] * 5), mean_difference([0] * 40)
    assert few.low < many.low < 0 < many.high < few.high < 1
    assert many.high < 0.1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_an_interval_holds_its_mean_and_stays_on_the_scale(values):
    score, gain, loss = mean_score(values), mean_difference(values), mean_difference([-value for value in values])
    assert 0 <= score.low <= score.mean <= score.high <= 1
    assert score.low < score.high
    assert (gain.low, gain.high) == pytest.approx((-loss.high, -loss.low))
