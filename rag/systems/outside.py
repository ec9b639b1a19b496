"""What a system that is not ours must offer."""

from dataclasses import dataclass, field
from typing import Protocol

from rag.records.schema import Chunk, Usage


@dataclass
class Reply:
    """`chunks` is None when the system does not report them."""

    answer: str | None = None
    chunks: list[Chunk] | None = None
    usage: Usage | None = None
    truncated: bool = False
    cited: list[str] = field(default_factory=list)


class OutsideSystem(Protocol):
    def prepare(self) -> None:
        """Called once, before the first question."""

    def ask(self, question: str, retrieval_only: bool = False) -> Reply:
        """Called from several threads. CallFailed is this question's error; InputError stops the run."""
