"""Documents and the corpus that holds them."""

import datetime
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rag.corpus.manifest import checksum
from rag.errors import InputError


@dataclass(frozen=True)
class Document:
    """One file's cleaned text, with what is known about it."""

    name: str
    text: str = field(repr=False)
    title: str = ""
    date: datetime.date | None = None
    speaker: str = ""
    url: str = ""


@dataclass(frozen=True)
class Corpus:
    """The documents of a study, sorted by name. Unless `redistribute`, saved records must not copy their text."""

    name: str
    folder: Path
    documents: dict[str, Document] = field(repr=False)
    redistribute: bool = True

    @cached_property
    def hash(self) -> str:
        """SHA-256 of the names and cleaned texts."""
        return checksum(json.dumps(sorted((name, document.text) for name, document in self.documents.items())))

    def subset(self, names: Iterable[str]) -> "Corpus":
        """The same corpus with only these documents."""
        wanted = sorted(set(names))
        if missing := [name for name in wanted if name not in self.documents]:
            raise InputError(f"{self.folder}: there is no document named {', '.join(missing)}.")
        return replace(self, documents={name: self.documents[name] for name in wanted})
