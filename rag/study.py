"""The study: its settings, its experiments and its saved runs."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from rag.config import Settings, find_study_file, parse_settings
from rag.corpus import Corpus, read_text
from rag.errors import InputError
from rag.experiments.workspace import Workspace
from rag.records.files import dated, read_json, validated, write_json
from rag.records.questions import QuestionSet, load_questions
from rag.records.runs import NotARun, load_record
from rag.records.schema import METRICS, Record
from rag.records.tuning import Tuning
from rag.records.validation import Validation
from rag.run import Run

log = logging.getLogger("rag")


class Study:
    """A folder with a `rag.toml`. Relative paths given to its methods start at that folder."""

    def __init__(self, root: Path, text: str = "", overrides: Iterable[str] = (), source: str = "rag.toml") -> None:
        self.root, self._text, self._overrides, self._source = root, text, tuple(overrides), source
        self.workspace = Workspace(root, self.settings())

    @classmethod
    def load(cls, config: Path | str | None = None, overrides: Iterable[str] = ()) -> Self:
        """The study in `config`, or the nearest `rag.toml`. Overrides read `section.key=value`."""
        path = Path(config).resolve() if config else find_study_file(Path.cwd())
        return cls(path.parent, read_text(path, max_megabytes=1), overrides, path.name)

    def changed(self, *overrides: str) -> Self:
        """The same study with some settings changed, each as `section.key=value`."""
        return type(self)(self.root, self._text, (*self._overrides, *overrides), self._source)

    def settings(self, phase: int | None = None) -> Settings:
        return parse_settings(self._text, self._source, phase, self._overrides)

    @property
    def corpus(self) -> Corpus:
        """The documents, downloaded if need be."""
        return self.workspace.corpus

    @property
    def local_corpus(self) -> Corpus:
        """The documents that are at hand without the network."""
        return self.workspace.local_corpus

    @property
    def test_set(self) -> QuestionSet:
        """The study's own questions. A run that falls back on the sample corpus asks the sample's instead."""
        return load_questions(self.root / self.settings().questions.test)

    def evaluate(
        self,
        phase: int,
        *,
        limit: int | None = None,
        output: Path | str | None = None,
        label: str = "",
        replay: Path | str | None = None,
        metrics: Iterable[str] = METRICS,
        retrieval_only: bool = False,
        oracle: bool = False,
    ) -> Run:
        """Run a phase and save it, by default as `results/phase_N_YYYYMMDD.json`. `replay` opens a record instead."""
        if replay:
            return self.open(replay)
        from rag.experiments.phases import run_phase

        settings = self.settings(phase)
        test_set = self.workspace.questions(settings.questions.test, self.corpus)
        if output is None and test_set.path.resolve().is_relative_to(self.root / "tests"):
            test_set.version(freeze=True)
        record = run_phase(
            self.workspace,
            settings,
            phase,
            test_set,
            earlier=[run.record for run in self.runs()],
            limit=limit,
            metrics=tuple(metrics),
            retrieval_only=retrieval_only,
            oracle=oracle,
        )
        record.label = label or ("cited passages" if oracle else "")
        return self._save(record, output)

    def tune(self, replay: Path | str | None = None) -> Tuning:
        """Measure each step from phase 2's retrieval to phase 3's on the tuning set, and save the table."""
        if replay:
            return validated(Tuning, read_json(self.root / replay), str(replay))
        from rag.experiments.tuning import climb

        tuning = climb(self.workspace, self.settings(2), self.settings(3))
        write_json(tuning.model_dump(mode="json"), dated(self.workspace.results, "tuning"), replace=False)
        return tuning

    def score(self, path: Path | str, *, output: Path | str | None = None, metrics: Iterable[str] = METRICS) -> Run:
        """Score a saved record again, or answers made elsewhere, with this study's judge."""
        from rag.experiments.rescoring import score_file

        record = score_file(self.workspace, self.root / path, tuple(metrics))
        return self._save(record, output)

    def validate(
        self,
        folder: Path | str,
        *,
        limit: int | None = None,
        split: str = "all",
        planted: Path | str | None = None,
        output: Path | str | None = None,
    ) -> Validation:
        """Measure this study's judge against the labels in a folder, and save the figures."""
        from rag.experiments.validation import validate

        validation = validate(
            self.workspace, self.root / folder, split, limit, self.root / planted if planted else None
        )
        path = self.root / output if output else dated(self.workspace.results, "judge")
        log.info("Saved %s", write_json(validation.model_dump(mode="json"), path, replace=bool(output)))
        return validation

    def _save(self, record: Record, output: Path | str | None) -> Run:
        stem = "ceiling" if record.oracle else "scored" if record.phase is None else f"phase_{record.phase}"
        path = self.workspace.save(record, stem, self.root / output if output else None)
        return Run(record, path, self.workspace.elider)

    def open(self, path: Path | str) -> Run:
        elider = self.workspace.elider
        return Run(load_record(self.root / path, elider), self.root / path, elider)

    def runs(self) -> list[Run]:
        """Every run in `results/` and `tests/results/`, oldest first. A damaged file is named and skipped."""
        found = []
        for path in self.workspace.record_paths():
            try:
                found.append(self.open(path))
            except NotARun:
                continue
            except InputError as error:
                log.warning("%s It is left out.", error)
        return sorted(found, key=lambda run: run.record.created)

    def published(self) -> list[Run]:
        """The runs listed under `[report] published`, in that order."""
        paths = [self.root / name for name in self.settings().report.published]
        runs = {run.path: run for run in self.runs()}
        for path in paths:
            if not path.exists():
                log.warning("%s lists %s as published, and there is no such file.", self._source, path.name)
        return [runs[path] for path in paths if path in runs]

    def latest(self, phase: int) -> Run:
        runs = [run for run in self.runs() if run.record.phase == phase and not run.record.oracle]
        if not runs:
            raise InputError(f"There is no run of phase {phase} yet. Make one with: rag evaluate --phase {phase}")
        return runs[-1]

    def tuning(self) -> Tuning | None:
        """The published tuning table, or else the newest."""
        return self.workspace.saved(Tuning, "tuning")

    def validation(self) -> Validation | None:
        """The published measurement of a judge, or else the newest."""
        return self.workspace.saved(Validation, "judge")
