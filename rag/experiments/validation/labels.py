"""Labelled data for measuring a judge: people's labels from a folder, and the study's planted errors."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rag.corpus import Corpus, locate, read_text
from rag.corpus.sentences import sentence_spans
from rag.errors import InputError
from rag.records.files import read_json
from rag.records.schema import Chunk, Item

ERRORS = ("changed_figure", "flipped_direction", "invented")
SURROUNDING_SENTENCES = 2


@dataclass
class Labelled:
    """`items` holds one answer, or for a preference two. `labels` holds one label, or each rater's."""

    set: str
    id: str
    items: list[Item]
    labels: list[float]
    published: float | None = None


def split_of(group: str) -> str:
    """Rows on one question stay on one side, so that nothing fitted on is reported on."""
    return "fit" if hashlib.sha256(group.encode()).digest()[0] < 256 * 0.45 else "held-out"


def human_labels(folder: Path, split: str, limit: int | None = None) -> list[Labelled]:
    """The rows of `preference.jsonl` and each `grounded_*.jsonl`; at most `limit` of each."""
    files = [*folder.glob("preference.jsonl"), *sorted(folder.glob("grounded_*.jsonl"))]
    if not files:
        raise InputError(f"{folder}: there is no preference.jsonl or grounded_*.jsonl there.")
    found = []
    for file in files:
        rows = []
        for number, line in enumerate(read_text(file).split("\n"), 1):
            try:
                if line.strip():
                    row = json.loads(line)
                    if split in ("all", split_of(row["question"] or row["answer"])):
                        rows.append((_preference if file.stem == "preference" else _grounded)(file.stem, row))
            except KeyError as error:
                raise InputError(f"{file.name}, line {number}: {error.args[0]} is missing.") from None
            except (ValueError, TypeError, RecursionError):
                raise InputError(f"{file.name}, line {number}: not a JSON object with the expected fields.") from None
        found += sorted(rows, key=lambda row: hashlib.sha256(row.id.encode()).digest())[:limit]
    return found


def _grounded(name: str, row: dict[str, Any]) -> Labelled:
    if row["supported"] not in (True, False) or not isinstance(row["contexts"], list):
        raise ValueError
    chunks = [Chunk(document=str(number), text=text) for number, text in enumerate(row["contexts"])]
    item = Item(id=str(row["id"]), question=row["question"] or "", answer=row["answer"], chunks=chunks)
    return Labelled(
        name, item.id, [item], [float(row["supported"])], (row.get("published") or {}).get("ragas_faithfulness")
    )


def _preference(name: str, row: dict[str, Any]) -> Labelled:
    shared = {"id": str(row["id"]), "question": row["question"], "expected_answer": row["reference"]}
    items = [Item(**shared, answer=row[side]) for side in ("answer_a", "answer_b")]
    stored = (row.get("published") or {}).get("ragchecker")
    difference = stored["b"]["overall"] - stored["a"]["overall"] if stored else None
    return Labelled(name, shared["id"], items, list(map(float, row["human"]["overall"])), difference)


def planted(path: Path, corpus: Corpus, split: str, limit: int | None = None) -> list[Labelled]:
    """Model-labelled claims, each with its passage and the sentences around it, and answers that decline or don't."""
    data = read_json(path)
    wanted = {"fit": ["tune"], "held-out": ["held_out"], "all": ["tune", "held_out"]}[split]
    found = []
    for row in [row for row in data["claims"] if row["split"] in wanted][:limit]:
        document = corpus.documents.get(row["source_document"])
        if not document or not (span := locate(row["source_passage"], document.text)):
            continue
        spans = sentence_spans(document.text)
        inside = [n for n, (start, end) in enumerate(spans) if start < span[1] and end > span[0]]
        around = spans[max(inside[0] - SURROUNDING_SENTENCES, 0) : inside[-1] + SURROUNDING_SENTENCES + 1]
        chunk = Chunk(document=document.name, text=document.text[around[0][0] : around[-1][1]])
        for kind in filter(row.get, ("paraphrase", *ERRORS)):
            item = Item(id=row["id"], question="", answer=row[kind], chunks=[chunk])
            found.append(Labelled(f"planted_{kind}", item.id, [item], [float(kind == "paraphrase")]))
    for row in [row for row in data["abstentions"] if row["split"] in wanted][:limit]:
        item = Item(id=row["id"], question=row["question"], answer=row["answer"])
        found.append(Labelled("planted_abstention", item.id, [item], [float(row["declines"])]))
    return found
