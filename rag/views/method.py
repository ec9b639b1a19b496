"""What was tested, as tables drawn from the records."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from rag.analysis.changes import changes, judge_of
from rag.analysis.rows import NamedRecord, titles
from rag.config import DEFAULTS, flatten
from rag.config.settings import OF_THE_PIPELINE
from rag.config.setups import Setup
from rag.records.schema import Record
from rag.runner.journal import PATIENCE
from rag.views.table import Cell, Table
from rag.views.wording import judge_name

OF_A_SYSTEM = (*OF_THE_PIPELINE, "system", "http", "langflow")
SEARCHES = {"dense": "By meaning", "bm25": "By keywords (BM25)", "hybrid": "By meaning and by keywords (BM25), fused"}
NO_RUN = "There is no run yet."


def system(runs: Sequence[NamedRecord]) -> Table:
    """The parts of the system and the judge, in the run from which the others are told: phase 2's, if it is there."""
    if not runs:
        return _table(["part", ""], [], NO_RUN)
    first = _first(runs)
    record, made = first.record, first.record.provenance
    rows = _pipeline(record) if record.indexable else [("System", Cell(made.system or "Answers made elsewhere"))]
    others = [name for name in made.models if name not in made.precisions]
    judge = judge_name(judge_of(record)) if made.judge else "none"
    rows.append(("Judge", Cell(judge[0].upper() + judge[1:], "\n".join(_revised(record, name) for name in others))))
    return _table(["part", titles(runs)[runs.index(first)]], rows)


def setups(runs: Sequence[NamedRecord]) -> Table:
    """What each run indexed, and how its settings differ: a phase's from the first, a variant's from its phase's."""
    names, rows = dict(zip(map(id, runs), titles(runs), strict=True)), []
    phases = {run.record.phase: run for run in runs if not run.record.variant}
    for run in runs:
        start = (run.record.variant and phases.get(run.record.phase)) or _first(runs)
        told = Cell("As in the table of parts")
        if run is not start:
            found = "; ".join(f"{key} = {after}" for key, _, after in _changed(start.record, run.record))
            told = Cell(f"As {names[id(start)]}{', but:' if found else ''}", found)
        indexed = len(run.record.provenance.indexed) if run.record.indexable else "not known"
        rows.append((names[id(run)], indexed, told))
    return _table(["run", "documents", "settings"], rows, NO_RUN)


def differing(start: NamedRecord, run: NamedRecord) -> Table:
    """The system's settings in which two runs differ."""
    rows = _changed(start.record, run.record)
    return _table(["setting", *titles([start, run])], rows, "No setting of the system differs.")


def predictions(runs: Sequence[NamedRecord], phases: Mapping[int, Setup]) -> Table:
    """What was expected of each run. `phases`, from the study file, speak for a phase whose record does not."""
    rows, later = [], []
    for run, title in zip(runs, titles(runs), strict=True):
        record = run.record
        in_file = "" if record.variant or record.phase is None else phases.get(record.phase, Setup()).prediction
        if record.prediction or in_file:
            rows.append((title, record.prediction or in_file))
        if in_file and not record.prediction:
            later.append(title)
    notes = [f"Saved without their prediction, which is read from the study file: {', '.join(later)}."] if later else []
    return _table(["run", "prediction"], rows, "No prediction was recorded.", notes)


def _first(runs: Sequence[NamedRecord]) -> NamedRecord:
    return min(runs, key=lambda run: (bool(run.record.variant), run.record.phase != 2, run.record.phase in (0, None)))


def _pipeline(record: Record) -> list[tuple[str, Cell]]:
    values = DEFAULTS | flatten(record.config)
    chunks = f"Up to {values['chunking.size']} words, of which {values['chunking.overlap']} overlap"
    search = [
        f"{SEARCHES.get(values['retrieval.mode'], values['retrieval.mode'])}, for {values['retrieval.top_k']} chunks"
    ]
    if values["retrieval.route"]:
        search.append("first in the documents that the question names")
    if values["retrieval.window"]:
        search.append(f"each widened to {values['retrieval.window']} words")
    embedder = values["embeddings.model"] if values["embeddings.base_url"] else values["retrieval.embedder"]
    limits = f"at most {values['generator.max_tokens']} tokens, temperature {values['generator.temperature']}"
    models = [
        ("Embedder", "" if values["retrieval.mode"] == "bm25" else embedder, ""),
        ("Reranker", values["retrieval.reranker"], ""),
        ("Declining", values["abstention.reader"], f"threshold {values['abstention.threshold']}"),
        ("Generator", values["generator.model"], limits),
    ]
    prompt = [
        f"{part}: “{text}”" for part in ("system", "before", "after", "lead") if (text := values[f"prompt.{part}"])
    ]
    return [
        ("Chunks", Cell(chunks + (", each under a header" if values["chunking.headers"] else ""))),
        ("Search", Cell(", ".join(search))),
        *((part, Cell(name, _about(record, name, more))) for part, name, more in models if name),
        ("Prompt", Cell("; ".join(prompt) or "The chunks and the question alone")),
    ]


def _about(record: Record, model: str, more: str = "") -> str:
    revision, precision = record.provenance.models.get(model, ""), record.provenance.precisions.get(model)
    return ", ".join(
        filter(None, [revision and f"revision {revision[:8]}", precision and f"{precision} precision", more])
    )


def _revised(record: Record, model: str) -> str:
    revision = record.provenance.models.get(model)
    return f"{model} (revision {revision[:8]})" if revision else model


def _changed(a: Record, b: Record) -> list[tuple[str, str, str]]:
    return [
        (change.setting, _value(a, change.a), _value(b, change.b))
        for change in changes(a, b)
        if change.setting.partition(".")[0] in OF_A_SYSTEM and not change.setting.endswith((*PATIENCE, ".template"))
    ]


def _value(record: Record, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and " " in value:
        return f"“{value}”"
    return "none" if value in (None, "") else _revised(record, str(value))


def _table(header: list[str], rows: Sequence[Sequence[object]], if_empty: str = "", notes: Sequence[str] = ()) -> Table:
    plain = [[" ".join(cell[:2]).strip() if isinstance(cell, Cell) else cell for cell in row] for row in rows]
    return Table(pd.DataFrame(plain, columns=header), header, rows, notes=notes, if_empty=if_empty)
