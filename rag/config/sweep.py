"""The settings of a sweep."""

from typing import Any

from rag.config.section import Section


class SweepSettings(Section):
    grid: dict[str, Any] = {}
