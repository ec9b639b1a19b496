"""Small made-up records, for the tests of analysis, views and commands."""

import datetime
import random
from pathlib import Path
from typing import Any

from rag.metrics.registry import METRICS
from rag.records.runs import save_record
from rag.records.schema import LABELS, PASS, Annotation, Item, Record
from rag.run import Run

TEXT = "The bank met in May. It held the rate at two per cent. Then it rose for lunch."


def item(id: str = "q1", label: str | None = PASS, by: str = "rule", rule: str | None = None, **fields: Any) -> Item:
    """A row with this label, which the rule proposed too unless `rule` says otherwise."""
    if label:
        fields.setdefault("annotation", Annotation(label=label, note="a reason", by=by))
        fields.setdefault("proposal", Annotation(label=rule or label, note="the rule's reason", by="rule"))
    plain = {"question": f"What of {id}?", "expected_answer": "Two per cent.", "answer": "It was held."}
    return Item.model_validate({"id": id} | plain | fields)


def run(*items: Item, path: Path = Path("run.json"), phase: int | None = 2, **provenance: Any) -> Run:
    created = datetime.datetime(2031, 1, 1, tzinfo=datetime.UTC)
    fields = {"phase": phase, "created": created, "items": items, "provenance": {"judge": "local"} | provenance}
    return Run(Record.model_validate(fields), path)


def saved(made: Run, path: Path) -> Run:
    return Run(made.record, save_record(made.record, path))


def full_run(phase: int, size: int = 40) -> Run:
    """A run with every field filled, whose scores rise with its phase."""
    documents = {
        f"speech_{n}.txt": {
            "title": f"Remarks on rates, part {n}",
            "date": f"2031-0{n}-01",
            "url": f"https://bank.test/{n}",
        }
        for n in range(1, 7)
    }
    chance = random.Random(phase)
    items = [_full_item(number, phase, chance) for number in range(size)]
    return run(*items, path=Path(f"phase_{phase}.json"), phase=phase, documents=documents)


def _full_item(number: int, phase: int, chance: random.Random) -> Item:
    kind = ("factual", "explanation", "comparison", "not_in_corpus")[number % 4]
    good = chance.random() < 0.1 + phase / 4
    verdict = {"label": "supported" if good else "contradicted", "score": chance.random(), "evidence": TEXT[21:54]}
    claim = {"text": "The rate was held.", "other": verdict, "chunks": [verdict] if phase else []}
    names = ["speech_1.txt" if good else "speech_2.txt", f"speech_{chance.randint(3, 6)}.txt"] if phase else []
    scores = {metric: chance.random() ** (0.3 if good else 2) for metric in METRICS}
    made = item(
        f"q{number:03}",
        PASS if good else chance.choice(LABELS[1:3]),
        type=kind,
        source_document="speech_1.txt",
        source_passage="It held … per cent",
        citations=[{"document": "speech_1.txt", "start": 121, "end": 154}],
        in_knowledge_base=phase > 0,
        chunks=[
            {"document": n, "index": 3, "start": 100, "end": 100 + len(TEXT), "score": 0.6, "text": TEXT} for n in names
        ],
        cited=names[:1],
        abstained=good and kind == "not_in_corpus",
        claims={"answer": [claim], "reference": [claim]},
        scores=scores
        | {"source_hit": float(good), "context_precision": scores["context_precision"] if phase else None},
        undefined={} if phase else {"context_precision": "no chunks"},
    )
    if made.proposal and not good:
        made.proposal.pattern = chance.choice(["missed passage", "omission", "ungrounded claim"])
    return made
