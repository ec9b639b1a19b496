"""A quick form of scripts/simulate.py, and exact sums where the scores are 0 or 1."""

import numpy as np
import pytest
from scipy.stats import binom

from rag.analysis.intervals import mean_difference, mean_score, p_value, questions_needed
from scripts.simulate import SIZES, measure, measure_family


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("scenario", ["0/1, mean 0.95", "skewed, mean 0.85", "0/1, mean 0.7, clusters of 5"])
def test_intervals_cover_and_equal_systems_are_seldom_called_different(scenario, n):
    found = measure(scenario, n, trials=400)
    assert min(found["mean covered"], found["difference covered"]) >= 0.93
    assert found["equal called different"] <= 0.05


@pytest.mark.parametrize(("n", "power"), [(20, 0.6), (40, 0.95), (200, 1)])
def test_the_correction_holds_over_many_metrics_and_still_finds_a_large_gain(n, power):
    found = measure_family(n, trials=100)
    assert found["equal called different on any metric"] <= 0.05
    assert found["pass rate up 0.5 found"] >= power


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("estimate", [mean_score, mean_difference])
def test_exact_coverage_at_every_rate(estimate, n):
    _, low, high, _ = np.array([estimate([1] * hits + [0] * (n - hits)) for hits in range(n + 1)]).T
    rates = np.linspace(0.005, 0.9, 180)[:, None]
    assert (binom.pmf(range(n + 1), n, rates) * ((low <= rates) & (rates <= high))).sum(axis=1).min() >= 0.93


def test_the_questions_needed_would_usually_settle_it():
    seen = [1] * 8 + [-1] * 4 + [0] * 28
    samples = np.random.default_rng(0).choice(seen, (300, questions_needed(seen)))
    assert 0.7 <= np.mean([p_value(sample) < 0.05 for sample in samples]) <= 0.9
    assert mean_score([1] * questions_needed([1] * 10, 0.9)).low >= 0.9
