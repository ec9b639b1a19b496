"""The study: its settings, its experiments and its saved runs."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rag.config import PHASES, Settings, find_study_file, parse_settings
from rag.corpus import Corpus, read_text
from rag.corpus.writing import check_target
from rag.errors import InputError
from rag.experiments.validation.record import Validation
from rag.records.files import dated, write_json
from rag.records.runs import NotARun, load_record
from rag.records.schema import METRICS, Record, known_metrics
from rag.run import Run
from rag.runner.workspace import Workspace
from rag.tabular.questions import QuestionSet, load_questions

if TYPE_CHECKING:
    from rag.experiments.sweep.result import Sweep
    from rag.views.repeats import Repeats
    from rag.views.table import Table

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

    @classmethod
    def nearest(cls, overrides: Iterable[str] = ()) -> Self:
        """The study in or above this folder, or else the defaults."""
        try:
            path = find_study_file(Path.cwd())
        except InputError:
            return cls(Path.cwd(), overrides=overrides)
        return cls.load(path, overrides)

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
        phase: int | None = None,
        *,
        system: Any = None,
        repeats: int = 1,
        limit: int | None = None,
        output: Path | str | None = None,
        label: str = "",
        replay: Path | str | None = None,
        metrics: Iterable[str] = METRICS,
        retrieval_only: bool = False,
        oracle: bool = False,
        fresh: bool = False,
    ) -> Run:
        """Ask, score and save a run, by default under a dated name in `results/`. `replay` opens a record instead.

        `system` is a query engine or a function of the question; without it, the settings say what is asked.
        An unfinished run is resumed, unless `fresh`.
        """
        if replay:
            return self.open(replay)
        from rag.runner.loop import run_phase

        settings, test_set = self.asked(phase, system)
        if output is None and test_set.path.resolve().is_relative_to(self.root / "tests"):
            test_set.version(freeze=True)
        if output:
            check_target(self.root / output, read=[test_set.path, self.root / self._source])
        saved: list[Run] = []

        def save(record: Record) -> None:
            record.label = label or ("cited passages" if oracle else "")
            saved.append(self._save(record, output, _stem(record, "pipeline")))

        try:
            run_phase(
                self.workspace,
                settings,
                phase,
                test_set,
                earlier=[run.record for run in self.runs()],
                limit=limit,
                metrics=known_metrics(metrics),
                retrieval_only=retrieval_only,
                oracle=oracle,
                system=system,
                repeats=repeats,
                fresh=fresh,
                name=f"{label}\n{output or ''}",
                save=save,
            )
        except KeyboardInterrupt:
            log.warning("\nInterrupted. Every finished call is kept: run the same command again to resume.")
            raise
        if stopped := saved[0].record.stopped:
            log.warning("%s Run it again with a higher budget to resume.", stopped)
        return saved[0]

    def estimate(
        self,
        phase: int | None = None,
        *,
        system: Any = None,
        repeats: int = 1,
        limit: int | None = None,
        metrics: Iterable[str] = METRICS,
        retrieval_only: bool = False,
    ) -> "Table":
        """The tokens, time and cost that `evaluate` would take with an empty cache. No model or system is called."""
        from rag.runner.estimate import estimate
        from rag.views.costs import estimate_table

        settings, test_set = self.asked(phase, system)
        earlier = [run.record for run in self.runs()]
        names = known_metrics(metrics)
        found = estimate(
            self.workspace, settings, phase, test_set, earlier, system, repeats, limit, names, retrieval_only
        )
        return estimate_table(found, settings.cost.budget)

    def repeats(self, run: Run | None = None) -> "Repeats":
        """What varies between the repeats of a run: by default the published one, or else the newest."""
        from rag.views.repeats import first_with_repeats

        found = first_with_repeats([run] if run else self.published())
        if found := found or (None if run else first_with_repeats(reversed(self.runs()))):
            return found
        raise InputError("That takes a run with repeats. Make one with: rag evaluate --phase 2 --repeats 4")

    def asked(self, phase: int | None, system: Any = None) -> tuple[Settings, QuestionSet]:
        """The settings and the questions of a run."""
        if phase is not None and (not isinstance(phase, int) or phase not in PHASES):
            raise InputError("The phases are 0, 1, 2 and 3. A system of your own is given as system=….")
        settings = self.settings(phase)
        if system is not None or settings.system.kind != "pipeline":
            return settings, load_questions(self.root / settings.questions.test)
        return settings, self.workspace.questions(settings.questions.test, self.corpus)

    def tune(
        self,
        replay: Path | str | None = None,
        *,
        limit: int | None = None,
        output: Path | str | None = None,
    ) -> "Sweep":
        """Sweep from phase 2's retrieval to phase 3's, a choice at a time, and save `results/tuning_DATE.json`."""
        from rag.experiments.sweep.ladder import ladder_plan
        from rag.experiments.sweep.result import Sweep, open_sweep
        from rag.experiments.sweep.run import run_sweep

        if replay:
            return open_sweep(self.workspace, replay)
        plan = ladder_plan(self.settings(2), self.settings(3))
        return Sweep(
            *run_sweep(
                self.workspace, plan, lambda *each: self.changed(*each).settings(2), "tuning", limit, output, False
            )
        )

    def score(self, path: Path | str, *, output: Path | str | None = None, metrics: Iterable[str] = METRICS) -> Run:
        """Score a saved record again, or answers made elsewhere, with this study's judge."""
        from rag.runner.rescoring import score_file

        source = self.root / path if isinstance(path, str | Path) else path
        record = score_file(self.workspace, source, known_metrics(metrics))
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
        from rag.experiments.validation.run import validate

        validation = validate(
            self.workspace, self.root / folder, split, limit, self.root / planted if planted else None
        )
        path = self.root / output if output else dated(self.workspace.results, "judge")
        log.info("Saved %s", write_json(validation.model_dump(mode="json"), path, replace=bool(output)))
        return validation

    def _save(self, record: Record, output: Path | str | None, stem: str = "") -> Run:
        path = self.workspace.save(record, stem or _stem(record, "scored"), self.root / output if output else None)
        return Run(record, path, self.workspace.elider)

    def open(self, path: Path | str) -> Run:
        elider = self.workspace.elider
        return Run(load_record(self.root / path, elider), self.root / path, elider)

    def runs(self) -> list[Run]:
        """Every run in `results/` and `tests/results/`, oldest first. A damaged file is named and skipped."""
        return sorted(self._opened(self.workspace.record_paths()), key=lambda run: run.record.created)

    def _opened(self, paths: list[Path]) -> list[Run]:
        found = []
        for path in paths:
            try:
                found.append(self.open(path))
            except NotARun:
                continue
            except InputError as error:
                log.warning("%s It is left out.", error)
        return found

    def published(self) -> list[Run]:
        """The runs listed under `[report] published`, in that order."""
        paths = [self.root / name for name in self.settings().report.published]
        for path in paths:
            if not path.exists():
                log.warning("%s lists %s as published, and there is no such file.", self._source, path.name)
        return self._opened([path for path in paths if path.exists()])

    def latest(self, phase: int) -> Run:
        runs = [run for run in self.runs() if run.record.stands_for == phase]
        if not runs:
            raise InputError(f"There is no run of phase {phase} yet. Make one with: rag evaluate --phase {phase}")
        return runs[-1]

    def tuning(self) -> "Sweep | None":
        """The published sweep that `tune` made, or else the newest."""
        from rag.experiments.sweep.result import saved_sweep

        return saved_sweep(self, "tuning")

    def validation(self) -> Validation | None:
        """The published measurement of a judge, or else the newest."""
        return self.workspace.saved(Validation, "judge")


def _stem(record: Record, otherwise: str) -> str:
    if record.repeats > 1:
        return "repeats"
    if record.provenance.system:
        return "outside"
    return "ceiling" if record.oracle else otherwise if record.phase is None else f"phase_{record.phase}"
