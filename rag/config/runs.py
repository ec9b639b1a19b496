"""The settings of a run: which system is asked, and what that may cost."""

from typing import Literal

from pydantic import Field

from rag.config.section import Section


class SystemSettings(Section):
    kind: Literal["pipeline", "python", "http", "langflow"] = "pipeline"
    concurrency: int = Field(4, ge=1, le=256)


class Cost(Section):
    budget: float = Field(0, ge=0)
