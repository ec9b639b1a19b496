"""95% intervals that hold for the 5 to 40 rows of a small test set."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    """A mean of `n` values and its 95% interval. All three are NaN when `n` is 0."""

    mean: float
    low: float
    high: float
    n: int


NOTHING = Estimate(math.nan, math.nan, math.nan, 0)


def wilson(share: float, n: int) -> Estimate:
    """Wilson's score interval for a share of `n` rows."""
    if n == 0:
        return NOTHING
    centre = (n * share + Z**2 / 2) / (n + Z**2)
    half = Z * math.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    return Estimate(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)), n)


def mean_score(values: Iterable[float | None]) -> Estimate:
    """The mean of scores from 0 to 1, leaving out undefined ones. Wilson's interval if each is 0 or 1."""
    scores = _defined(values)
    if scores.size and np.isin(scores, (0, 1)).all():
        return wilson(float(scores.mean()), scores.size)
    return _padded(scores, 0, 1)


def mean_difference(values: Iterable[float | None]) -> Estimate:
    """The mean of paired differences, each from -1 to 1, leaving out undefined ones."""
    return _padded(_defined(values), -1, 1)


def _padded(values: np.ndarray, floor: float, ceiling: float) -> Estimate:
    """Student's interval after adding one value at each end of the scale.

    Scores pile up at one end, so a few rows often miss the rare bad one, and a plain t or bootstrap interval then
    shrinks to nothing. The two added values stand for what may have been missed.
    """
    if not values.size:
        return NOTHING
    padded = np.append(values, (floor, ceiling))
    half = stdtrit(padded.size - 1, 0.975) * padded.std(ddof=1) / math.sqrt(padded.size)
    mean, centre = float(values.mean()), padded.mean()
    low, high = max(floor, min(mean, centre - half)), min(ceiling, max(mean, centre + half))
    return Estimate(mean, float(low), float(high), values.size)


def _defined(values: Iterable[float | None]) -> np.ndarray:
    array = np.array(list(values), dtype=float)
    return array[~np.isnan(array)]
