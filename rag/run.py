"""A run: a saved record, and the ways to read and annotate it.

Views are imported where they are used, since pandas and seaborn take longer to load than a command should.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rag.analysis.queues import Queue, Reader, shuffled
from rag.analysis.rows import passed
from rag.corpus import Elider
from rag.corpus.markers import escape
from rag.errors import InputError
from rag.records.files import locked
from rag.records.runs import load_record, save_record
from rag.records.schema import LABELS, Annotation, Item, Label, Record

if TYPE_CHECKING:
    import ipywidgets
    import pandas as pd

    from rag.views.cards import Cards
    from rag.views.tables import Table


@dataclass(eq=False)
class Run:
    """A record and the file that holds it. `elider` is the one that the record was loaded with."""

    record: Record = field(repr=False)
    path: Path
    elider: Elider | None = field(default=None, repr=False)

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
        """Means, intervals and rows covered, optionally by "type", "in_knowledge_base", "answerable" or "label"."""
        from rag.views import tables

        return tables.summary(self, by)

    def frame(self) -> "pd.DataFrame":
        """One row per question and metric; see `rag.analysis.frames.long_frame`."""
        from rag.analysis.frames import long_frame

        return long_frame([self])

    def export(self, path: Path | str, format: str | None = None) -> Path:
        """Write "csv" or "xlsx" with the scores, or the input of "ragas" or "ragchecker". Default: by the suffix."""
        from rag.tabular.exports import save_export

        return save_export(self.record, self.path, Path(path), format, self.elider.corpus if self.elider else None)

    def review(self, queue: Queue = "all", blind: bool = False) -> "ipywidgets.Widget":
        """A widget in which a person confirms or changes each label. Each is saved at once."""
        from rag.views.widget import Review

        return Review(self, self.annotate, queue, blind).box

    def annotate(self, id: str, label: str, note: str, by: Reader = "human") -> bool:
        """Save a reader's label for one row. Returns False, and saves nothing, if a model's would replace a person's.

        The file is read again under a lock and only this row is changed, so two reviewers lose nothing.
        """
        if by not in ("human", "model"):
            raise InputError(f'A label is given by "human" or "model", not by "{by}".')
        given = Annotation(label=parse_label(label), note=" ".join(note.split()), by=by)
        path = self.path.resolve()
        with locked(path):
            return self._save(self.item(id), given, path)

    def _save(self, seen: Item, given: Annotation, path: Path) -> bool:
        saved = load_record(path)
        row = _row(saved, seen.id, path)
        restore = self.elider.restore if self.elider and saved.elided and not self.record.elided else str
        if restore(row.answer or "") != (seen.answer or ""):
            raise InputError(f"{path.name}, {seen.id}: the answer has changed since the run was opened. Open it again.")
        if given.by == "model" and row.annotation and row.annotation.by == "human":
            return False
        elided = given.model_copy(update={"note": (self.elider.elide if self.elider else escape)(given.note)})
        _relabel(row, elided if saved.elided else given)
        save_record(saved, path)
        _relabel(seen, elided if self.record.elided else given)
        return True

    def _cards(self, items: list[Item], blind: bool = False) -> "Cards":
        from rag.views.cards import Cards

        return Cards(self.record, items, blind)


def parse_label(text: str) -> Label:
    """A label, whatever its case and dash. Its last part, such as "retrieval", is enough."""
    words = " ".join("".join(letter if letter.isalnum() else " " for letter in text.lower()).split())
    for label in LABELS:
        if words in (label.lower().replace(" — ", " "), label.lower().rpartition("— ")[2]):
            return label
    raise InputError(f'"{text}" is not a label. Choose from {", ".join(LABELS)}.')


def _relabel(item: Item, annotation: Annotation) -> None:
    if item.annotation and item.annotation.by == "rule":
        item.proposal = item.proposal or item.annotation
    item.annotation = annotation


def _row(record: Record, id: str, path: Path) -> Item:
    for item in record.items:
        if item.id == id:
            return item
    ids = ", ".join(item.id for item in record.items[:3])
    raise InputError(f"{path.name}: there is no question {id}. The first ids are {ids or 'missing: it has no rows'}.")
