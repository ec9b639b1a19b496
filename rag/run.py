"""A run: a saved record, and the ways to read and annotate it.

Views are imported where they are used, since pandas and seaborn take longer to load than a command should.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rag.analysis.queues import Queue, Reader, shuffled
from rag.analysis.rows import passed
from rag.corpus.writing import check_target
from rag.errors import InputError
from rag.records.schema import LABELS, Annotation, Item, Label, Record
from rag.records.store import RecordStore

if TYPE_CHECKING:
    import ipywidgets
    import pandas as pd

    from rag.views.cards import Cards
    from rag.views.tables import Table


@dataclass(eq=False)
class Run:
    """A record and the file that holds it."""

    record: Record = field(repr=False)
    path: Path
    store: RecordStore = field(default_factory=RecordStore, repr=False)

    @property
    def name(self) -> str:
        """The file's stem, after `tests-` for a run in `tests/results/`."""
        folder = self.path.absolute().parent
        in_tests = folder.match("tests/results") and not (folder.parent / "rag.toml").exists()
        return f"tests-{self.path.stem}" if in_tests else self.path.stem

    @property
    def items(self) -> list[Item]:
        return self.record.items

    def item(self, id: str) -> Item:
        return _row(self.record, id, self.path)

    def show(self, *ids: str, blind: bool = False) -> "Cards":
        """Cards for these questions, or for all. `blind` hides labels, scores and verdicts."""
        return self._cards([self.item(id) for id in ids] or self.items, blind)

    def sample(self, n: int = 5, seed: int = 0) -> "Cards":
        """Cards for `n` random questions: the same ones in every run of one test set."""
        return self._cards(shuffled(self.items, seed)[: max(0, n)])

    def failures(self, n: int | None = None) -> "Cards":
        """Cards for the questions that failed or ended in an error, or for the first `n` of them."""
        return self._cards([item for item in self.items if passed(item) is False][:n])

    def summary(self, by: str | None = None) -> "Table":
        """Means, intervals and rows, optionally by "type", "turn", "in_knowledge_base", "answerable" or "label"."""
        from rag.views import tables

        return tables.summary(self, by)

    def frame(self) -> "pd.DataFrame":
        """One row per question and metric; see `rag.analysis.frames.long_frame`."""
        from rag.analysis.frames import long_frame

        return long_frame([self])

    def export(self, path: Path | str, format: str | None = None) -> Path:
        """Write "csv" or "xlsx" with the scores, or the input of "ragas" or "ragchecker". Default: by the suffix."""
        from rag.tabular.exports import save_export

        check_target(Path(path), self.store.inputs)
        return save_export(self.record, self.path, Path(path), format, self.store.corpus())

    def review(self, queue: Queue = "all", blind: bool = False) -> "ipywidgets.Widget":
        """A widget in which a person confirms or changes each label. Each is saved at once."""
        from rag.views.widget import Review

        return Review(self, self.annotate, queue, blind).box

    def annotate(self, id: str, label: str, note: str, by: Reader = "human") -> bool:
        """Save a label for one row. Returns False, and saves nothing, if a model's would replace a person's."""
        if by not in ("human", "model"):
            raise InputError(f'A label is given by "human" or "model", not by "{by}".')
        given = Annotation(label=parse_label(label), note=" ".join(str(note).split()), by=by)
        return self.store.label(self.path, self.item(id), given)

    def _cards(self, items: list[Item], blind: bool = False) -> "Cards":
        from rag.views.cards import Cards

        return Cards(self.record, items, blind)


def parse_label(text: str) -> Label:
    """A label, whatever its case and dash. Its last part, such as "retrieval", is enough."""
    words = " ".join("".join(letter if letter.isalnum() else " " for letter in str(text).lower()).split())
    for label in LABELS:
        if words in (label.lower().replace(" — ", " "), label.lower().rpartition("— ")[2]):
            return label
    raise InputError(f'"{text}" is not a label. Choose from {", ".join(LABELS)}.')


def _row(record: Record, id: str, path: Path) -> Item:
    for item in record.items:
        if item.id == id:
            return item
    ids = ", ".join(item.id for item in record.items[:3])
    raise InputError(f"{path.name}: there is no question {id}. The first ids are {ids or 'missing: it has no rows'}.")
