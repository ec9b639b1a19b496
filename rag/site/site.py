"""The runs that a build of the site shows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from rag.analysis.rows import label_sources, title_of, titles
from rag.config.paths import relative
from rag.corpus.manifest import read_manifest
from rag.errors import InputError
from rag.records.catalogue import BEST, Catalogue, Listing, subject_of
from rag.records.schema import Question
from rag.review.agreement import agreement
from rag.site.badges import badges
from rag.site.index import RecordIndex
from rag.tabular.questions import QuestionSet
from rag.views.wording import who_judged

if TYPE_CHECKING:
    from rag.analysis.documents import Documents
    from rag.run import Run
    from rag.study import Study

UNMEASURED = "How well this judge agrees with people has not been measured in this study."


class Site:
    """A study's published runs, and apart from them every other run that it holds."""

    def __init__(self, study: "Study") -> None:
        self.study = study
        self._listed = study.store.published_paths
        self._index = RecordIndex.of(study, self._listed)
        self._catalogue = Catalogue(study.store.listing(run.record, run.path) for run in self._index.runs)
        self._badges: dict[Run, list[str]] = {}
        self.published = [run for path in dict.fromkeys(self._listed) for run in self._index.runs if run.path == path]

    @cached_property
    def others(self) -> list["Run"]:
        """The unpublished runs, by phase and then newest first."""
        published = {run.path.resolve() for run in self.published}
        runs = [run for run in self._index.runs if run.path.resolve() not in published]
        return sorted(
            runs, key=lambda run: (run.record.phase is None, run.record.phase, -run.record.created.timestamp())
        )

    @property
    def runs(self) -> list["Run"]:
        return [*self.published, *self.others]

    @property
    def damaged(self) -> dict[str, str]:
        """The records that can't be read, each with the cause."""
        return {self.relative(path): cause for path, cause in self._index.damaged.items()}

    @cached_property
    def _shown(self) -> Catalogue:
        """The published runs. Until a run is published, those on one test set."""
        return self._catalogue.where(published=True) or self._catalogue.on_current_test_set()

    @cached_property
    def phases(self) -> list["Run"]:
        """The published run of each phase, in order. Until a run is published, the newest."""
        return self._runs(self._shown.phases())

    @cached_property
    def variants(self) -> list["Run"]:
        """As `phases`, for each variant. Published ones are in the order of the study file's list."""
        runs = self._runs(self._shown.variants())
        return [run for run in self.published if run in runs] or runs

    @cached_property
    def featured(self) -> list["Run"]:
        """The runs in the figures: the phases, then the variants. With no phase published, outside systems too."""
        if not self.published:
            return [*self.phases, *self._runs(self._catalogue.without_a_phase()), *self.variants]
        outside = self._runs(self._shown.where(phase=None, variant="", ceiling=False))
        return [*(self.phases or [run for run in self.published if run in outside]), *self.variants]

    def current(self, runs: Sequence["Run"]) -> list["Run"]:
        """Of these runs, the current one of each phase and variant."""
        paths = {run.path for run in runs}
        return self._runs(Catalogue(each for each in self._catalogue if each.path in paths).current_of_each())

    def _runs(self, listings: Iterable[Listing | None]) -> list["Run"]:
        by_path = {run.path: run for run in self._index.runs}
        return [by_path[listing.path] for listing in listings if listing]

    def to_read(self) -> list["Run"]:
        """The featured runs, for a notebook that has nothing to show without one."""
        if not self.featured:
            raise InputError("There is no run yet. Run a phase's notebook, or `rag evaluate --phase 2`.")
        return self.featured

    def phase(self, number: int | None) -> "Run | None":
        return next((run for run in self.phases if run.record.phase == number), None)

    @cached_property
    def ceiling(self) -> "Run | None":
        """The run whose generator was handed the cited passages: the published one, else the newest."""
        return next(iter(self._runs([self._catalogue.where(ceiling=True).preferred().current()])), None)

    def variant(self, name: str) -> "Run | None":
        return next((run for run in reversed(self.variants) if subject_of(run.record).variant == name), None)

    @property
    def best(self) -> "Run | None":
        """The variant that the study calls its best."""
        return self.variant(BEST) or self.variant(f"{BEST}_pipeline")

    def baseline(self, variant: "Run") -> "Run | None":
        """The run of the phase from which a variant starts."""
        return next(
            iter(self._runs([self._catalogue.baseline(self.study.store.listing(variant.record, variant.path))])), None
        )

    @property
    def repeated(self) -> list["Run"]:
        """The current run with repeats, if there is one."""
        return self._runs([self._catalogue.where(repeated=True).preferred().current()])

    def saved(self, stem: str) -> Path | None:
        """The published `STEM_*.json`, or else the newest that can be read."""
        current = self._named(stem).preferred().current()
        return current.path if current else None

    def all_saved(self, stem: str) -> list[Path]:
        """Each `STEM_*.json` that can be read, oldest first."""
        return [listing.path for listing in self._named(stem)]

    def _named(self, stem: str) -> Catalogue:
        return Catalogue(
            each for each in (*self._catalogue, *self._index.experiments) if each.path.match(f"{stem}_*.json")
        )

    @cached_property
    def test_set(self) -> QuestionSet | None:
        """A study that only scores answers made elsewhere may have none."""
        with suppress(InputError):
            return self.study.test_set
        return None

    @property
    def last(self) -> "Run | None":
        """The run that a page speaks of if it takes only one: the last phase, or else the last in the figures."""
        return min(reversed(self.featured), key=lambda run: run in self.variants, default=None)

    @property
    def questions(self) -> Sequence[Question]:
        """The test set's, unless the last featured run asked others, as it does when `--questions` is given."""
        last = self.last
        if self.test_set and (last is None or _test_set(last) == self.test_set.hash):
            return self.test_set.questions
        return [item for item in last.items if (item.repeat or 1) == 1] if last else []

    @cached_property
    def documents(self) -> "Documents":
        """From the manifest or the records if they can say, since the corpus itself may be absent, or another."""
        if manifest := self.study.settings().corpus.manifest:
            return read_manifest(self.study.root / manifest)
        for run in reversed(self.featured):
            if run.record.provenance.documents and run.record.phase not in (0, 1):
                return run.record.provenance.documents
        corpus = self.study.documents.at_hand()
        return corpus.documents if corpus else []

    def title(self, run: "Run") -> str:
        """A phase's or variant's title is kept for the run that stands for it. Any other goes by its name."""
        if run in self.variants:
            return titles(self.featured)[self.featured.index(run)]
        if run is self.ceiling:
            return title_of(run.record)
        return f"Phase {run.record.phase}" if run in self.phases else run.name

    def path(self, run: "Run") -> str:
        """Its file, from the study's folder."""
        return self.relative(run.path)

    def relative(self, path: Path) -> str:
        return relative(path.absolute(), self.study.root.absolute())

    def badges(self, run: "Run") -> list[str]:
        """What kind of run this is, and what sets it apart from the published study."""
        if run not in self._badges:  # every row of a run asks
            title = self.title(run).casefold()
            self._badges[run] = [badge for badge in self._set_apart(run) if badge.casefold() != title]
        return self._badges[run]

    def _set_apart(self, run: "Run") -> list[str]:
        if run in self.published:
            return badges(run.record, None, _test_set(run))
        same = self.variant(subject_of(run.record).variant) or self.phase(run.record.phase)
        counterpart = (same or self.published[0]) if self.published else None
        if counterpart:
            return badges(run.record, counterpart.record, _test_set(counterpart)) or ["unpublished"]
        return badges(run.record, None, _test_set(self.last or run))

    def page(self, name: str) -> str | None:
        """The address of a page such as "judge" or "decision", if the site has it."""
        pages = (f"report/{name}", f"methods/{name}")
        return next((f"/{page}.html" for page in pages if (self.study.root / f"{page}.qmd").exists()), None)

    @cached_property
    def explains_trust(self) -> bool:
        """Whether the front page says how far to trust the scores. If not, each page says so itself."""
        front = self.study.root / "index.qmd"
        return front.is_file() and b"{#trust}" in front.read_bytes()

    def labels(self, runs: Sequence["Run"]) -> Counter[str]:
        """How many of the runs' labels stand from each of "rule", "model" and "human"."""
        return sum((label_sources(run.record) for run in runs), Counter())

    def trust(self, runs: Sequence["Run"]) -> str:
        """Which judge scored the runs, how many answers a person has read, and how far the judge can be trusted."""
        return f"{who_judged(runs)} {self.judge_accuracy(runs)}"

    def judge_accuracy(self, runs: Sequence["Run"]) -> str:
        """How well the judge agrees with people, with a warning if some of the runs had another judge."""
        agreed, validation = agreement(runs, "human").passing, self.study.validation()
        here = ""
        if agreed.n:
            counted = f"{round(agreed.mean * agreed.n)} of {agreed.n}"
            here = f"In this study, it agrees with a person on pass or fail for {counted} answers."
        if validation is None:
            return here or UNMEASURED
        measured, other = validation.provenance.judge, ""
        if {run.record.provenance.judge for run in runs} - {measured, ""}:
            other = f"Only this judge has been measured: {measured or 'one that was not recorded'}."
        return " ".join(filter(None, [here, other, validation.headline]))


def steps(runs: Sequence["Run"]) -> list[tuple["Run", "Run"]]:
    """Each run after the one before it, and each variant after its phase, where the two share some questions."""
    plain = [run for run in runs if not run.record.variant]
    start = {run.record.phase: run for run in plain}
    varied = [(start[run.record.phase], run) for run in runs if run.record.variant and run.record.phase in start]
    asked = {run: {(item.question_id, item.question) for item in run.items} for run in runs}
    return [(before, after) for before, after in (*pairwise(plain), *varied) if asked[before] & asked[after]]


def _test_set(run: "Run") -> str:
    return run.record.provenance.test_set_hash
