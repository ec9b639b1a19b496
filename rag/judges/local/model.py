"""Ask the trained network about pairs of texts, through the call cache."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rag.judges.local.pairs import Pair
from rag.models.cache import CallCache

BASE = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
WEIGHTS = Path(__file__).with_name("weights")
BATCH = 128


def sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


@dataclass(frozen=True)
class Reading:
    """The network's logits for a pair, and for each token of its second text, with that token's place."""

    logits: dict[str, float]
    tokens: dict[str, list[float]]
    places: list[list[int]]

    def over(self, output: str, start: int, end: int) -> list[float]:
        """A token output's logits for this stretch of the second text."""
        return [logit for logit, (a, b) in zip(self.tokens[output], self.places, strict=True) if a < end and b > start]

    def belief(self, output: str, start: int, end: int) -> float:
        """A token output's mean probability over this stretch."""
        logits = self.over(output, start, end)
        return sum(map(sigmoid, logits)) / max(len(logits), 1)


@cache
def fingerprint() -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(WEIGHTS.glob("*.safetensors")))).hexdigest()


@cache
def _calibration() -> dict[str, dict[str, float]]:
    return json.loads((WEIGHTS / "calibration.json").read_text(encoding="utf-8"))


def calibrated(task: str, features: dict[str, float]) -> float:
    """A probability, by the logistic regression that scripts/judge/calibrate.py fitted for the task."""
    weights = _calibration()[task]
    return round(sigmoid(weights["bias"] + sum(weights[name] * value for name, value in features.items())), 3)


class Model:
    """The base model with the judge's adapter. It is loaded only when the cache lacks a pair."""

    def __init__(self, calls: CallCache, precision: str = "int8") -> None:
        self.calls, self.precision = calls, precision

    def read(self, pairs: list[Pair], progress: str = "") -> list[Reading]:
        if not pairs:
            return []
        setup = self.calls.identity(BASE, self.precision) | {"task": "judge", "adapter": fingerprint()}

        def compute(batch: list[Pair]) -> list[dict[str, Any]]:
            from rag.judges.local import network

            return network.read(BASE, WEIGHTS, setup["precision"], batch)

        return [Reading(**found) for found in self.calls.map(setup, pairs, compute, BATCH, progress, portable=True)]
