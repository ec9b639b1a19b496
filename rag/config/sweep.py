"""The settings of a sweep."""

from typing import Any

from pydantic import Field

from rag.config.section import Section


class SweepSettings(Section):
    grid: dict[str, Any] = {}
    cells: dict[str, Any] = {}
    phase: int = Field(2, ge=0, le=3)
    metric: str = ""
    metrics: list[str] = []
    retrieval_only: bool = False
    screen: int = Field(0, ge=0)
    sample: int = Field(0, ge=0)
    confirm: bool = True
    seed: int = 0
