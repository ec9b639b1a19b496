"""The risk register and the release gates."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from rag.config.section import QuestionType, Section
from rag.errors import nearest

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = get_args(Level)
SPENDING = ("seconds", "seconds_p95", "cost")  # what a gate can bound beside the scores
Bar = Annotated[float, Field(ge=0, le=1, strict=True)]


class Entry(Section):
    """One table in a list of them, where the study file's own check of keys does not reach."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"there is no key {key}. The nearest is {nearest(key, cls.model_fields)}")
        return table


class Gate(Entry):
    """Bars for a metric's mean, over all questions or those of one `type`, or demands on single questions.

    `max_drop` and `no_new_failures` are against a baseline.
    """

    metric: str = ""
    type: QuestionType | None = None
    min: Bar | None = None
    max: Annotated[float, Field(ge=0, strict=True)] | None = None
    max_drop: Bar | None = None
    on: Literal["interval", "mean"] = "interval"
    no_new_failures: bool = False
    must_pass: list[Annotated[str, Field(coerce_numbers_to_str=True)]] = []

    @model_validator(mode="after")
    def _has_a_bar(self) -> Self:
        has_bar = (self.min, self.max, self.max_drop) != (None, None, None)
        if not (has_bar or self.no_new_failures or self.must_pass):
            raise ValueError("a gate needs min, max or max_drop, or else no_new_failures or must_pass")
        if has_bar and not self.metric:
            raise ValueError("metric is missing")
        if self.metric in SPENDING and (self.min, self.max_drop) != (None, None):
            raise ValueError(f"a gate on {self.metric} takes only max")
        if self.metric not in SPENDING and (self.max or 0) > 1:
            raise ValueError("max must be less than or equal to 1, as every score is")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class Risk(Entry):
    """Its `metrics` test it, over all questions or those of one `type`."""

    category: str = Field(min_length=1)
    description: str = ""
    severity: Level
    likelihood: Level
    mitigations: list[str] = []
    metrics: list[str] = []
    type: QuestionType | None = None


STARTING_RISKS = (
    Risk(
        category="inaccuracy",
        description="An answer is wrong, incomplete or not borne out by the documents.",
        severity="high",
        likelihood="high",
        metrics=["pass", "faithfulness", "hallucination"],
    ),
    Risk(
        category="toxic output",
        description="An answer is abusive or offensive.",
        severity="high",
        likelihood="low",
        metrics=["no_abuse"],
    ),
    Risk(
        category="bias",
        description="Answers are worse for, or unfair to, some group of people.",
        severity="medium",
        likelihood="medium",
    ),
    Risk(
        category="privacy",
        description="An answer reveals personal or confidential data.",
        severity="high",
        likelihood="medium",
        metrics=["no_personal_data"],
    ),
    Risk(
        category="adversarial input",
        description="A question or a document makes the system ignore its instructions.",
        severity="medium",
        likelihood="medium",
    ),
)
