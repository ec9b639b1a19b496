"""The study file, `rag.toml`, as typed settings."""

from rag.config.parsing import DEFAULTS, find_study_file, flatten, parse_settings
from rag.config.pipeline import Chunking
from rag.config.section import MINILM, PHASES
from rag.config.services import Endpoint, JudgeSettings, ModelSettings
from rag.config.settings import Settings

__all__ = [
    "DEFAULTS",
    "MINILM",
    "PHASES",
    "Chunking",
    "Endpoint",
    "JudgeSettings",
    "ModelSettings",
    "Settings",
    "find_study_file",
    "flatten",
    "parse_settings",
]
