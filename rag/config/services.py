"""The settings of models and services, which may be reached over HTTP."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from rag.config.secrets import FROM_ENVIRONMENT, Address, ModelAddress, VariableName, without_secrets
from rag.config.section import MINILM, Section

PLAIN_HEADERS = ("accept", "accept-language", "content-type", "user-agent")


def _from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('give a table or JSON text, with any "{question}" inside quotes') from None


Template = Annotated[dict[str, Any], BeforeValidator(_from_json), AfterValidator(without_secrets)]


class Remote(Section):
    timeout: float = Field(120, gt=0, le=86_400)
    attempts: int = Field(4, ge=1, le=20)


class ModelServer(Remote):
    model: str = ""
    base_url: ModelAddress = ""
    api_key_env: VariableName = "OPENAI_API_KEY"
    concurrency: int = Field(4, ge=1, le=256)
    context_tokens: int = Field(0, ge=0)
    extra_body: Template = {}

    @field_validator("extra_body")
    @classmethod
    def _only_extra(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if ours := sorted(fields.keys() & {"model", "messages", "input", "stream", "encoding_format"}):
            raise ValueError(f"{ours[0]} can't be set here")
        if "${" in str(fields):
            raise ValueError("it is sent as it stands, with no variable filled in. A key goes in api_key_env")
        return fields

    def identity(self) -> dict[str, Any]:
        """All that picks the model and can change its reply, for a cache's key."""
        extra = {"extra_body": self.extra_body} if self.extra_body else {}
        return {"base_url": self.base_url, "model": self.model} | extra


class Endpoint(ModelServer):
    max_tokens: int = Field(2048, ge=1)


class ModelSettings(Endpoint):
    model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    max_tokens: int = Field(120, ge=1)
    precision: Literal["int8", "float32"] = "int8"
    batch_size: int = Field(8, ge=1)
    temperature: float = Field(0, ge=0)


class SecondOpinionSettings(ModelSettings):
    """Asked about the rows whose correctness is within `doubt` of 0.5. With no `base_url`, the model is a local one."""

    model: str = ""
    max_tokens: int = Field(2048, ge=1)
    doubt: float = Field(0.3, ge=0, le=0.5)

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError("a second opinion needs a model as well as a base_url")
        return self


class Fitted(Section):
    """What `rag judge fit` learnt from `labels` of a person's, for the judge of this name."""

    judge: str = ""
    labels: int = Field(0, ge=0)
    weights: list[float] = []

    @field_validator("weights")
    @classmethod
    def _one_for_each_feature(cls, weights: list[float]) -> list[float]:
        if len(weights) not in (0, 4):
            raise ValueError("it takes four numbers, as rag judge fit writes them")
        return weights


class JudgeSettings(Endpoint):
    kind: str = "local"  # the list of judges checks it
    embedder: str = MINILM
    rubric_model: str = Field("HuggingFaceTB/SmolLM2-1.7B-Instruct", min_length=1)  # if the judge has no endpoint
    second_opinion: SecondOpinionSettings = SecondOpinionSettings()
    fitted: Fitted = Fitted()


class Embeddings(ModelServer):
    batch_size: int = Field(32, ge=1, le=2048)
    query_prefix: str = ""
    passage_prefix: str = ""


class Http(Remote):
    url: Address = ""
    method: Literal["POST", "GET", "PUT"] = "POST"
    body: Template = {}
    search_url: Address = ""
    search_method: Literal["POST", "GET", "PUT"] = "POST"
    search_body: Template = {}
    params: Template = {}
    headers: Annotated[dict[str, str], BeforeValidator(_from_json)] = {}
    answer: str = "answer"
    chunks: str = "chunks"
    chunk_text: str = ""
    chunk_document: str = ""
    chunk_score: str = ""
    usage: str = "usage"

    @field_validator("method", "search_method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Any) -> str:
        return str(method).upper()

    @field_validator("headers")
    @classmethod
    def _from_the_environment(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
                raise ValueError("a header's name has only letters, digits and dashes")
            if name.lower() not in PLAIN_HEADERS and not FROM_ENVIRONMENT.fullmatch(value):
                forms = '"${ITS_NAME}" or "Bearer ${ITS_NAME}"'
                raise ValueError(f"put the value of {name} in an environment variable, and write {forms} here")
        return without_secrets(headers)


class Langflow(Remote):
    base_url: Address = ""
    api_key_env: VariableName = "LANGFLOW_API_KEY"
    flow: str = ""
    ingest_flow: str = ""
    ingest_timeout: float = Field(1800, gt=0, le=86_400)
    store: str = ""
    chunk_size: int | None = Field(None, ge=1)
    chunk_overlap: int | None = Field(None, ge=0)
    separator: str = ""
    embedder: str = ""
    embedder_url: Address = ""
    model: str = ""
    model_url: Address = ""
    top_k: int | None = Field(None, ge=1)
    tweaks: Annotated[dict[str, dict[str, Any]], BeforeValidator(_from_json), AfterValidator(without_secrets)] = {}
    answer_from: str = ""
    chunks_from: str = ""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.chunk_size and (self.chunk_overlap or 0) >= self.chunk_size:
            raise ValueError("chunk_overlap must be smaller than chunk_size")
        if bool(self.store) != ("{store}" in self.flow):
            raise ValueError('store fills in "{store}" in the names of the flows, so give both or neither')
        return self

    def named(self, flow: str) -> str:
        return flow.replace("{store}", self.store)
