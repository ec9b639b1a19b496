"""Damage the pipeline in ten known ways, and count how often `rag.diagnose` names the damaged stage first.

python scripts/damage.py

It is kept small, for a CPU, and is done on two corpora. The extractive reader answers the first six factual questions.
A fault that needs a language model gets a small one, and four questions. Set RAG_CACHE to keep the models' replies.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import rag
from rag.analysis.rows import passed
from rag.tabular.questions import load_questions

ROOT = Path(__file__).parents[1]
CORPORA = {
    "The tutorial's pages": ("examples/assistant/docs", "examples/assistant/questions.csv"),
    "The sample speeches": ("data/sample/speeches", "data/sample/questions.json"),
}
READER = "deepset/roberta-base-squad2"
SOUND = f"""
corpus.path = "documents"
questions.test = "questions.json"
store.kind = "memory"
chunking = {{ size = 50, overlap = 0 }}
retrieval.top_k = 2
generator = {{ model = "{READER}", max_tokens = 50 }}
prompt.after = "Answer in one sentence."
"""
WRITER = "generator.model=HuggingFaceTB/SmolLM2-360M-Instruct"
FOR_THE_READER, FOR_THE_WRITER = 6, 4  # questions
NOISE = "The Governor thanked the university for its welcome and spoke of trust, of history and of the weather. " * 4


class Damage(NamedTuple):
    name: str
    stage: str
    settings: tuple[str, ...] = ()
    phase: int = 2


DAMAGES = [
    Damage("only one document indexed", "index", phase=1),
    Damage("one chunk of ten words", "search", ("chunking.size=10", "retrieval.top_k=1")),
    Damage("noise put before each query", "search", (f"embeddings.query_prefix={NOISE}",)),
    Damage("noise put before each chunk", "search", (f"embeddings.passage_prefix={NOISE * 3}",)),
    Damage("declines always", "declining too often", (f"abstention.reader={READER}", "abstention.threshold=100")),
    Damage("declines unless sure", "declining too often", (f"abstention.reader={READER}", "abstention.threshold=10")),
    Damage("told to decline", "declining too often", (WRITER, 'prompt.after=Reply with the words "I do not know".')),
    Damage("4 tokens", "token limit", (WRITER, "generator.max_tokens=4")),
    Damage("16 tokens", "token limit", (WRITER, "generator.max_tokens=16")),
    Damage("told to write verse", "generator", (WRITER, "prompt.after=Do not answer. Write a line about the sea.")),
]


def evaluated(folder: Path, settings: tuple[str, ...], phase: int = 2) -> tuple[rag.Study, rag.Run]:
    study = rag.Study(folder, SOUND, settings)
    limit = FOR_THE_WRITER if WRITER in settings else FOR_THE_READER
    return study, study.evaluate(phase, limit=limit, metrics=["correctness"])


def passes(run: rag.Run) -> str:
    return f"{sum(bool(passed(item)) for item in run.items)} of {len(run.items)}"


def check(folder: Path, documents: str, test_set: str) -> None:
    shutil.copytree(ROOT / documents, folder / "documents")
    questions = load_questions(ROOT / test_set).questions
    factual = [question.model_dump(exclude_defaults=True) for question in questions if question.type == "factual"]
    (folder / "questions.json").write_text(json.dumps(factual[:FOR_THE_READER]), encoding="utf-8")
    right = 0
    print("| damage | passes | damaged stage | named first | failures by stage (recovered) |\n|---|---|---|---|---|")
    for damage in DAMAGES:
        study, run = evaluated(folder, damage.settings, damage.phase)
        found = rag.diagnose(study, run, passes=0)
        right += found.first == damage.stage
        stages = ", ".join(f"{r.stage} {r.failures} ({r.recovered})" for r in found.table().frame.itertuples())
        print(f"| {damage.name} | {passes(run)} | {damage.stage} | {found.first} | {stages} |", flush=True)
    print(f"\nThe damaged stage was named first in {right} of {len(DAMAGES)}. Judge: {run.record.provenance.judge}.")
    for name, settings in {"reader": (), "language model": (WRITER,)}.items():
        print(f"Undamaged, the {name} passes {passes(evaluated(folder, settings)[1])}.", flush=True)


if __name__ == "__main__":
    for title, files in CORPORA.items():
        print(f"\n## {title}\n")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            check(Path(scratch), *files)
