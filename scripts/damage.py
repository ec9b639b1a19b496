"""Damage the pipeline in ten known ways, and count how often `rag.diagnose` names the damaged stage first.

python scripts/damage.py

It uses the sample corpus and its questions. The extractive reader answers all 20 of them. A fault that needs a language
model gets a small one, on 8 questions. Set RAG_CACHE to keep the models' replies for another time.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import rag
from rag.analysis.rows import passed

SAMPLE = (Path(__file__).parents[1] / "data" / "sample").as_posix()
READER = "deepset/roberta-base-squad2"
SOUND = f"""
corpus.path = "{SAMPLE}/speeches"
questions.test = "{SAMPLE}/questions.json"
store.kind = "memory"
chunking = {{ size = 70, overlap = 0 }}
retrieval.top_k = 3
generator = {{ model = "{READER}", max_tokens = 60 }}
prompt.after = "Answer in one sentence."
"""
WRITER, WRITER_LIMIT = "generator.model=HuggingFaceTB/SmolLM2-360M-Instruct", 8
NOISE = "The Governor thanked the university for its welcome and spoke of trust, of history and of the weather. " * 4


class Damage(NamedTuple):
    name: str
    stage: str
    settings: tuple[str, ...] = ()
    phase: int = 2


DAMAGES = [
    Damage("one document of twelve indexed", "index", phase=1),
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


def main() -> None:
    right = 0
    print("| damage | passes | damaged stage | named first | failures by stage (recovered) |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for damage in DAMAGES:
            study = rag.Study(Path(folder), SOUND, damage.settings)
            limit = WRITER_LIMIT if WRITER in damage.settings else None
            run = study.evaluate(damage.phase, limit=limit, metrics=["correctness"])
            found = rag.diagnose(study, run, passes=2)
            right += found.first == damage.stage
            passes = f"{sum(bool(passed(item)) for item in run.items)} of {len(run.items)}"
            stages = ", ".join(f"{r.stage} {r.failures} ({r.recovered})" for r in found.table().frame.itertuples())
            print(f"| {damage.name} | {passes} | {damage.stage} | {found.first} | {stages} |", flush=True)
    print(f"\nThe damaged stage was named first in {right} of {len(DAMAGES)}.")


if __name__ == "__main__":
    main()
