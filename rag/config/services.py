"""The settings of models and services, which may be reached over HTTP."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rag.config.section import MINILM, Section


class Endpoint(Section):
    model: str = ""
    max_tokens: int = Field(2048, ge=1)
    base_url: str = ""
    api_key_env: str = Field("OPENAI_API_KEY", pattern=r"^[A-Z_][A-Z0-9_]*$")
    timeout: float = Field(120, gt=0)
    concurrency: int = Field(4, ge=1, le=256)

    @field_validator("base_url")
    @classmethod
    def _holds_no_key(cls, url: str) -> str:
        if url and (not url.startswith(("http://", "https://")) or "@" in url or "?" in url):
            raise ValueError("give a plain http(s) address; a key goes in the variable that api_key_env names")
        return url


class ModelSettings(Endpoint):
    model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    max_tokens: int = Field(120, ge=1)
    precision: Literal["int8", "float32"] = "int8"
    batch_size: int = Field(8, ge=1)
    temperature: float = Field(0, ge=0)


class JudgeSettings(Endpoint):
    kind: Literal["local", "llm", "ragas"] = "local"
    embedder: str = MINILM

    @model_validator(mode="after")
    def _has_endpoint(self) -> Self:
        if self.kind != "local" and not (self.base_url and self.model):
            raise ValueError(f"the {self.kind} judge needs judge.base_url and judge.model")
        return self


class Embeddings(Section):
    base_url: str = ""


class Http(Section):
    url: str = ""


class Langflow(Section):
    base_url: str = ""
