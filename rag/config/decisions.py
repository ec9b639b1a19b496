"""The risk register and the release gates."""

from rag.config.section import Section


class Gate(Section):
    metric: str


class Risk(Section):
    category: str
