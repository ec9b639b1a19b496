"""The settings of a run: which system is asked, where its models run, and what that may cost."""

from pydantic import Field

from rag.config.section import Section
from rag.config.services import Template


class SystemSettings(Section):
    kind: str = "pipeline"
    options: Template = {}  # for a kind that has no table of its own
    function: str = ""
    concurrency: int = Field(4, ge=1, le=256)
    timeout: float = Field(120, ge=0, le=86_400)


class Cost(Section):
    """Token prices are for a million."""

    budget: float = Field(0, ge=0)
    system_input: float = Field(0, ge=0)
    system_output: float = Field(0, ge=0)
    system_question: float = Field(0, ge=0)
    judge_input: float = Field(0, ge=0)
    judge_output: float = Field(0, ge=0)


class Cluster(Section):
    scheduler: str = Field("", pattern=r"^(?:(?:(?:tcp|tls)://)?[^@/?\s]+:\d+)?$")
    timeout: float = Field(60, gt=0, le=86_400)
