"""Where a study keeps its files, and which corpus and questions its settings lead to."""

import logging
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rag.config import Settings
from rag.corpus import Corpus, Elider, find_corpus
from rag.errors import InputError
from rag.models.cache import CallCache
from rag.records.files import Model, dated, read_json, validated
from rag.records.runs import Kind, restored, save_record
from rag.records.schema import RecordBase
from rag.tabular.questions import QuestionSet, load_questions

log = logging.getLogger("rag")


@dataclass
class Workspace:
    root: Path
    settings: Settings
    _held_back: list[logging.LogRecord] = field(default_factory=list, init=False, repr=False)

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def cache_folder(self) -> Path:
        return Path(os.environ.get("RAG_CACHE") or self.root / ".cache")

    @cached_property
    def cache(self) -> CallCache:
        return CallCache(self.cache_folder / "calls", self.settings.cluster)

    @cached_property
    def corpus(self) -> Corpus:
        local = vars(self).get("local_corpus")
        if local and local.name != "sample":
            while self._held_back:
                log.handle(self._held_back.pop(0))
            return local
        corpus = self._find(download=True)
        # What was at hand before a download is no longer what records should be read with.
        vars(self).pop("elider", None)
        vars(self)["local_corpus"] = corpus
        return corpus

    @cached_property
    def local_corpus(self) -> Corpus:
        """Found in silence. Its warnings, such as a skipped file, are given if it comes to be used as `corpus`."""

        def hold_back(record: logging.LogRecord) -> bool:
            self._held_back.append(record)
            return False

        log.addFilter(hold_back)
        try:
            return self._find(download=False)
        finally:
            log.removeFilter(hold_back)

    def on(self, corpus: Corpus) -> "Workspace":
        """The same files and cache, with other documents."""
        other = Workspace(self.root, self.settings)
        vars(other).update(cache=self.cache, corpus=corpus, local_corpus=corpus)
        return other

    def corpus_at_hand(self, test_set: QuestionSet) -> Corpus | None:
        """For an outside system: no download, and the sample only if the questions are about it."""
        try:
            corpus = self.local_corpus
        except InputError:
            if self.settings.corpus.path or os.environ.get("RAG_CORPUS"):
                raise
            return None
        return corpus if corpus.name != "sample" or cites(test_set, corpus) else None

    @cached_property
    def elider(self) -> Elider | None:
        """For reading records, which must open with no corpus too."""
        try:
            return Elider(self.local_corpus)
        except InputError:
            return None

    def _find(self, download: bool) -> Corpus:
        corpus = self.settings.corpus
        folder, manifest = (self.root / name if name else None for name in (corpus.path, corpus.manifest))
        return find_corpus(self.root, folder, manifest, corpus.redistribute, download)

    def questions(self, name: str, corpus: Corpus) -> QuestionSet:
        """The set in the file `name`. If that is about other documents than the sample's, the sample's own."""
        asked = load_questions(self.root / name)
        cited = {document for question in asked.questions for document in question.documents}
        if corpus.name == "sample" and cited and cited.isdisjoint(corpus.documents):
            log.info("The sample corpus is asked its own questions, not those of %s.", name)
            return load_questions(corpus.folder.parent / "questions.json")
        return asked

    def first_document(self) -> str:
        """Phase 1's document: the one named in the settings, or in another corpus the first."""
        named, first = self.settings.corpus.first_document, next(iter(self.corpus.documents))
        if named and named not in self.corpus.documents and self.corpus.name != "sample":
            log.warning("%s is not in this corpus, so phase 1 uses %s.", named, first)
        return named if named in self.corpus.documents else first

    def record_paths(self, pattern: str = "*.json") -> list[Path]:
        return [
            path for folder in (self.results, self.root / "tests" / "results") for path in sorted(folder.glob(pattern))
        ]

    def saved(self, model: type[Model], stem: str) -> Model | None:
        """The published record of a kind other than a run, or else the newest. A damaged one is named and skipped."""
        published = [self.root / name for name in self.settings.report.published]
        for path in sorted(self.record_paths(f"{stem}_*.json"), key=lambda path: path in published)[::-1]:
            try:
                return validated(model, read_json(path), path.name)
            except InputError as error:
                log.warning("%s It is left out.", error)
        return None

    def open(self, model: type[Kind], name: Path | str) -> Kind:
        """A record that has rows as a run has, and more beside them."""
        path = self.root / name
        return restored(validated(model, read_json(path), path.name), self.elider)

    def save(self, record: RecordBase, stem: str, output: Path | None) -> Path:
        """Under a dated name of its own unless `output` names the file. Only `results/` is published, so elided."""
        path = output or dated(self.results, stem)
        guarded = not record.provenance.redistribute and path.resolve().is_relative_to(self.results.resolve())
        elider = Elider(self.local_corpus if record.provenance.system else self.corpus) if guarded else None
        return save_record(record, path, elider, replace=output is not None)


def cites(test_set: QuestionSet, corpus: Corpus) -> bool:
    return any(name in corpus.documents for question in test_set.questions for name in question.documents)
