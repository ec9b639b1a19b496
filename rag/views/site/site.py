"""The runs that a build of the site shows."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from rag.corpus.manifest import read_manifest
from rag.views.site.badges import badges
from rag.views.wording import who_judged

if TYPE_CHECKING:
    from rag.analysis.catalogue import Documents
    from rag.run import Run
    from rag.study import Study

UNMEASURED = "How well this judge agrees with people has not been measured."


class Site:
    """A study's published runs, and apart from them every other run that it holds."""

    def __init__(self, study: "Study") -> None:
        self.study = study
        self.published = study.published()
        self.test_set = study.test_set

    @cached_property
    def others(self) -> list["Run"]:
        """The unpublished runs, by phase and then newest first."""
        published = {run.path.resolve() for run in self.published}
        runs = [run for run in self.study.runs() if run.path.resolve() not in published]
        return sorted(
            runs, key=lambda run: (run.record.phase is None, run.record.phase, -run.record.created.timestamp())
        )

    @property
    def runs(self) -> list["Run"]:
        return [*self.published, *self.others]

    @property
    def phases(self) -> list["Run"]:
        """The published run of each phase, in order."""
        numbers = {run.record.phase for run in self.published if run.record.phase is not None}
        return [run for number in sorted(numbers) if (run := self.phase(number))]

    def phase(self, number: int | None) -> "Run | None":
        """The published run of this phase: the first, if several are listed."""
        return next((run for run in self.published if run.record.phase == number and not run.record.oracle), None)

    @property
    def ceiling(self) -> "Run | None":
        """The run whose generator was handed the cited passages: the published one, else the newest."""
        return next((run for run in self.runs if run.record.oracle), None)

    @cached_property
    def documents(self) -> "Documents":
        """From the manifest if there is one, since the corpus itself may be absent."""
        manifest = self.study.settings().corpus.manifest
        return read_manifest(self.study.root / manifest) if manifest else self.study.local_corpus.documents

    def title(self, run: "Run") -> str:
        """A title such as "Phase 2" is kept for the published run. Any other goes by its name."""
        return f"Phase {run.record.phase}" if run in self.phases else run.name

    def path(self, run: "Run") -> str:
        """Its file, from the study's folder."""
        path, root = run.path.absolute(), self.study.root.absolute()
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    def badges(self, run: "Run") -> list[str]:
        """What sets a run apart from the published study."""
        if run in self.published:
            return [run.record.label] if run.record.label else []
        counterpart = self.phase(run.record.phase) or next(iter(self.published), None)
        test_set_hash = counterpart.record.provenance.test_set_hash if counterpart else self.test_set.hash
        return badges(run.record, counterpart.record if counterpart else None, test_set_hash)

    def trust(self, runs: Sequence["Run"]) -> str:
        """Which judge scored the runs, how many answers a person has read, and how far the judge can be trusted."""
        validation = self.study.validation()
        if validation is None:
            return f"{who_judged(runs)} {UNMEASURED}"
        measured = validation.provenance.judge
        others = {run.record.provenance.judge for run in runs} - {measured, ""}
        caveat = f" Only this judge has been measured: {measured or 'one that was not recorded'}." if others else ""
        return f"{who_judged(runs)}{caveat} {validation.headline}"
