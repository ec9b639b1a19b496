"""What every system under test offers: it answers questions, and says what it is and what it needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from rag.config import Settings
from rag.corpus import Corpus
from rag.models.cache import CallCache
from rag.models.needs import Needs
from rag.records.schema import Item, Record


class Resources(Protocol):
    """What a study lends to a system."""

    @property
    def root(self) -> Path: ...

    @property
    def cache_folder(self) -> Path: ...

    @property
    def cache(self) -> CallCache: ...

    @property
    def corpus(self) -> Corpus: ...


@dataclass(frozen=True)
class Task:
    """How a run's questions are to be answered."""

    documents: Corpus | None = None  # what our own pipeline indexes, or where an outside system's chunks are looked up
    retrieval_only: bool = False
    oracle: bool = False  # the cited passages take the place of retrieved ones
    sessions: Mapping[str, str] = field(default_factory=dict)  # by a row's id; a conversation's turns share one


class System(ABC):
    """Making one must be quick and must call nothing, since `rag doctor` and estimates make one too."""

    # Our own pipeline is built from the study's documents and settings, so it has phases, and its calls are cached.
    # An outside system can change unseen, so a new run asks it again.
    own = False
    history_advice = ""  # how to make it take a history

    def __init__(self, settings: Settings, study: Resources) -> None:
        self.settings, self.study = settings, study
        self.used: set[str] = set()  # the local models that it has called

    @property
    def name(self) -> str:
        """What a record calls it."""
        return self.settings.system.kind

    @property
    def takes_history(self) -> bool:
        """Whether it reads a row's `history`."""
        return False

    @property
    def keeps_sessions(self) -> bool:
        """Whether it is told which questions belong together, and may remember them itself."""
        return False

    def needs(self) -> Needs:
        return Needs()

    def version(self) -> str:
        """Tells it from another system with the same name and settings, whose answers it must not resume from."""
        return ""

    @abstractmethod
    def answer(self, items: list[Item], task: Task, done: Callable[[Item], None]) -> None:
        """Fill in each row's chunks and answer, or its error. `done` saves a row that no cache holds."""

    def sign(self, record: Record) -> None:
        """Say in the record what answered."""
        record.provenance.system = self.name
