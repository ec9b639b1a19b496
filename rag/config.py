"""The study file, `rag.toml`, as typed settings."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rag.errors import InputError

PHASES = {0: "empty knowledge base", 1: "one document", 2: "full corpus", 3: "tuned retrieval"}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class CorpusSettings(Section):
    path: str = ""
    manifest: str = ""
    redistribute: bool = True
    first_document: str = ""


class QuestionSettings(Section):
    test: str = "tests/test_questions.json"
    tuning: str = ""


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
    mode: Literal["dense", "bm25", "hybrid"] = "dense"
    top_k: int = Field(4, ge=1)
    reranker: str = ""
    candidates: int = Field(24, ge=1)
    route: bool = False
    window: int = Field(0, ge=0)


class Abstention(Section):
    reader: str = ""
    threshold: float = 0.0


class Endpoint(Section):
    model: str = ""
    max_tokens: int = Field(2048, ge=1)
    base_url: str = ""
    api_key_env: str = Field("OPENAI_API_KEY", pattern=r"^[A-Z_][A-Z0-9_]*$")
    timeout: float = Field(120, gt=0)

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


class Prompt(Section):
    system: str = "You answer questions accurately and briefly."
    before: str = ""
    after: str = ""
    lead: str = ""


class JudgeSettings(Endpoint):
    kind: Literal["local", "llm", "ragas"] = "local"
    embedder: str = MINILM

    @model_validator(mode="after")
    def _has_endpoint(self) -> Self:
        if self.kind != "local" and not (self.base_url and self.model):
            raise ValueError(f"the {self.kind} judge needs judge.base_url and judge.model")
        return self


class Report(Section):
    published: list[str] = []


class Settings(Section):
    corpus: CorpusSettings = CorpusSettings()
    questions: QuestionSettings = QuestionSettings()
    chunking: Chunking = Chunking()
    retrieval: Retrieval = Retrieval()
    abstention: Abstention = Abstention()
    generator: ModelSettings = ModelSettings()
    prompt: Prompt = Prompt()
    judge: JudgeSettings = JudgeSettings()
    report: Report = Report()


def flatten(table: dict[str, Any]) -> dict[str, Any]:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat


DEFAULTS = flatten(Settings().model_dump())


def parse_settings(text: str, source: str, phase: int | None = None, overrides: Iterable[str] = ()) -> Settings:
    """The file's settings, then its `[phases.N]` table, then `section.key=value` overrides."""
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source}: not valid TOML: {error}.") from None
    phases = table.pop("phases", {})
    if not isinstance(phases, dict) or not all(
        n in map(str, PHASES) and isinstance(t, dict) for n, t in phases.items()
    ):
        raise InputError(f"{source}: phases are set in tables such as [phases.3.retrieval], numbered 0 to 3.")
    per_phase = {number: _known(flatten(changes), f"{source}, phase {number}") for number, changes in phases.items()}
    changed = _known(dict(map(_override, overrides)), "--set")
    flat = _known(flatten(table), source) | per_phase.get(str(phase), {}) | changed
    nested: dict[str, dict[str, Any]] = {}
    for name, value in flat.items():
        section, key = name.split(".")
        nested.setdefault(section, {})[key] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{'--set' if name in changed else source}, {name}: {cause}.") from None


def find_study_file(start: Path) -> Path:
    """The nearest `rag.toml`, so that notebooks and pages in subfolders find the study."""
    for folder in (start, *start.parents):
        if (folder / "rag.toml").is_file():
            return folder / "rag.toml"
    raise InputError(f"There is no rag.toml in {start} or above it. Go to the study's folder, or give --config.")


def _override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    key = key.strip()
    if not equals:
        raise InputError(f"--set {key}: write section.key=value, for example retrieval.top_k=3.")
    if isinstance(DEFAULTS.get(key), str) and not value.startswith('"'):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _known(flat: dict[str, Any], source: str) -> dict[str, Any]:
    for key in flat:
        if key not in DEFAULTS:
            nearest = difflib.get_close_matches(key, DEFAULTS, n=1, cutoff=0)[0]
            raise InputError(f"{source}: there is no setting {key}. The nearest is {nearest}.")
    return flat
