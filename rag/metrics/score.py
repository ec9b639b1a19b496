"""A score is a number from 0 to 1, or the reason that there is none."""

from collections.abc import Iterable

Score = float | str

NO_CHUNKS = "no chunk was retrieved"
UNREPORTED = "the system does not report its chunks"
NOT_IN_CORPUS = "the answer is not in the corpus"
NO_REFERENCE = "there is no reference answer"
DECLINED = "the system declined to answer"


def share(values: Iterable[float], if_empty: str) -> Score:
    counted = list(values)
    return sum(counted) / len(counted) if counted else if_empty
