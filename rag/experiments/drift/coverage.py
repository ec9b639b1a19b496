"""How well a test set covers what users ask, from unit vectors of both."""

from dataclasses import dataclass

import numpy as np

ALPHA = 0.05
PERMUTATIONS = 999
FARTHEST_SHARE = 0.1
UNLIKE_QUANTILE = 0.05
NEAR_COPY = 0.9


@dataclass(frozen=True)
class Coverage:
    """`of_queries` is each query's cosine with its nearest question, and `of_questions` a question's with another."""

    of_queries: np.ndarray
    of_questions: np.ndarray
    p: float

    @property
    def threshold(self) -> float:
        return float(np.quantile(self.of_questions, UNLIKE_QUANTILE))

    @property
    def unlike(self) -> float:
        return float(np.mean(self.of_queries < self.threshold))

    @property
    def expected(self) -> float:
        return float(np.mean(self.of_questions < self.threshold))

    @property
    def drifted(self) -> bool:
        return self.p < ALPHA and self.unlike > self.expected


def without_near_copies(vectors: np.ndarray) -> list[int]:
    """The first of each group. Many wordings of one query are one piece of evidence."""
    kept: list[int] = []
    for number, vector in enumerate(vectors):
        if not kept or (vectors[kept] @ vector).max() < NEAR_COPY:
            kept.append(number)
    return kept


def coverage(questions: np.ndarray, queries: np.ndarray, seed: int = 0) -> Coverage:
    """A permutation test: would as many questions, drawn from both sets at random, cover the rest this badly?

    Cover is the mean cosine of the tenth that is farthest from any question, so that a small new topic shows too.
    """
    both, size = np.vstack([questions, queries]).astype(np.float32), len(questions)
    cosines = both @ both.T
    np.fill_diagonal(cosines, -1)
    farthest = max(round(FARTHEST_SHARE * len(queries)), min(len(queries), 3))

    def cover(order: np.ndarray) -> float:
        return float(np.sort(cosines[order[:size]].max(axis=0)[order[size:]])[:farthest].mean())

    random, seen = np.random.default_rng(seed), cover(np.arange(len(both)))
    as_bad = sum(cover(random.permutation(len(both))) <= seen for _ in range(PERMUTATIONS))
    nearest = cosines[:size].max(axis=0)
    return Coverage(nearest[size:], nearest[:size], (as_bad + 1) / (PERMUTATIONS + 1))


def varied(questions: np.ndarray, queries: np.ndarray, counts: np.ndarray, threshold: float, n: int) -> dict[int, int]:
    """Of the queries least like the questions, `n` that bring the rest closest, each with how many it stands for.

    The farthest alone would be junk and typing slips, or one topic `n` times.
    """
    nearest = (queries @ questions.T).max(axis=1)
    pool = np.argsort(nearest, kind="stable")[: max(int((nearest < threshold).sum()), n)]
    cosines, best, owner = queries[pool] @ queries[pool].T, nearest[pool], np.full(len(pool), -1)
    weights = np.sqrt(counts[pool])  # the root, so that a bot which repeats itself does not take over
    chosen: list[int] = []
    while len(chosen) < n:
        gains = np.maximum(cosines - best, 0) @ weights * (best < NEAR_COPY)
        if not gains.any():
            break
        chosen.append(pick := int(gains.argmax()))
        owner[(cosines[pick] > best) & (cosines[pick] >= min(threshold, NEAR_COPY))] = pick
        best = np.maximum(best, cosines[pick])
    return {int(pool[pick]): int(counts[pool][owner == pick].sum()) for pick in chosen}
