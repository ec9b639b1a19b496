"""The kinds of system that `system.kind` can name."""

from pkgutil import resolve_name
from typing import Any

from rag.config import Settings
from rag.errors import InputError
from rag.systems.base import Resources, System

SYSTEMS = {
    "pipeline": "rag.systems.pipeline.system:PipelineSystem",
    "python": "rag.systems.python:PythonSystem",
    "http": "rag.systems.http:HttpSystem",
    "langflow": "rag.systems.langflow.system:LangflowSystem",
}


def check_system(settings: Settings) -> None:
    if settings.system.kind not in SYSTEMS:
        raise InputError(f"system.kind: there is no kind {settings.system.kind}. Choose from {', '.join(SYSTEMS)}.")


def make_system(settings: Settings, study: Resources, given: Any = None) -> System:
    """The system that the settings name, unless one is given: a System, a query engine or a function."""
    if given is None:
        return resolve_name(SYSTEMS[settings.system.kind])(settings, study)
    return given if isinstance(given, System) else resolve_name(SYSTEMS["python"])(settings, study, given)
