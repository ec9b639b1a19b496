"""The record of how phase 3's retrieval was chosen."""

from typing import Any, Literal

from pydantic import AwareDatetime

from rag.records.schema import Part, Provenance, Share


class Step(Part):
    """One retrieval-only run on the tuning set: the step before it, with `changes`."""

    name: str
    changes: dict[str, Any]
    scores: dict[str, dict[str, Share | None]]
    words: float


class Tuning(Part):
    format: Literal[1] = 1
    kind: Literal["tuning"] = "tuning"
    created: AwareDatetime
    provenance: Provenance = Provenance()
    steps: list[Step]
