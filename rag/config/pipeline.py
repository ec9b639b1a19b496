"""The settings of our own RAG and its data."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rag.config.section import MINILM, Section


class CorpusSettings(Section):
    path: str = ""
    manifest: str = ""
    redistribute: bool = True
    first_document: str = ""


class QuestionSettings(Section):
    test: str = "tests/test_questions.json"
    tuning: str = ""
    columns: dict[str, str] = {}


class AnswerSettings(Section):
    columns: dict[str, str] = {}


class Chunking(Section):
    size: int = Field(120, ge=10)
    overlap: int = Field(20, ge=0)
    separator: str = Field("\n\n", min_length=1)
    headers: bool = False

    @model_validator(mode="after")
    def _overlap_fits(self) -> Self:
        if self.overlap >= self.size:
            raise ValueError("overlap must be smaller than size")
        return self


class Retrieval(Section):
    embedder: str = MINILM
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    mode: Literal["dense", "bm25", "hybrid"] = "dense"
    top_k: int = Field(4, ge=1)
    reranker: str = ""
    candidates: int = Field(24, ge=1)
    route: bool = False
    window: int = Field(0, ge=0)


class Abstention(Section):
    reader: str = ""
    threshold: float = 0.0


class Prompt(Section):
    system: str = "You answer questions accurately and briefly."
    before: str = ""
    after: str = ""
    lead: str = ""


class Store(Section):
    kind: Literal["chroma", "chroma-server", "memory"] = "chroma"
    url: str = Field("http://localhost:8000", pattern=r"^https?://[^@?\s]+$")
    api_key_env: str = Field("CHROMA_API_KEY", pattern=r"^[A-Z_][A-Z0-9_]*$")
    keep: int = Field(24, ge=1)
