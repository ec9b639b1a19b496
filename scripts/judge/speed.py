"""Time the judge beside an earlier release's: python scripts/judge/speed.py ../shared/labels EARLIER_CHECKOUT

Each side runs `rag score` with a cold cache, on the same rows, half of which have long answers. Times are seconds of
the processor, with the loading of the models. It needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import public
from public import Row

ROOT = Path(__file__).parents[2]
EACH = 50
LONG = 60  # words


def rows_with_chunks(labels: Path) -> list[Row]:
    """RAGTruth's answers to questions, each with another system's supported answer for a reference."""
    rows = public.read(labels, "grounded_ragtruth")
    references = {row["question"]: row for row in sorted(rows, key=lambda row: -len(row["answer"])) if row["supported"]}
    rows = [row for row in rows if references.get(row["question"], row) is not row]
    long = [row for row in rows if len(row["answer"].split()) > LONG]
    short = sorted(rows, key=lambda row: len(row["answer"]))
    return [
        {key: row[key] for key in ("question", "answer", "contexts")}
        | {"reference": references[row["question"]]["answer"]}
        for row in long[:EACH] + short[:EACH]
    ]


def cost(checkout: Path, rows: list[Row], *flags: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        command = [sys.executable, "-m", "rag", "score", "rows.jsonl", "--output", "run.json", *flags]
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve()), "RAG_CACHE": str(Path(folder, "cache"))}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rag score failed in {checkout}.")
    gigabytes = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return f"{used.ru_utime + used.ru_stime:.0f} s, {gigabytes:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("earlier", type=Path)
    options = parser.parse_args()
    rows = rows_with_chunks(options.labels)
    bare = [{key: value for key, value in row.items() if key != "contexts"} for row in rows]
    print(f"{len(rows)} rows with no chunks, correctness:", cost(ROOT, bare, "--metrics", "correctness"), flush=True)
    print("The earlier release's recall:", cost(options.earlier, bare, "--metrics", "recall"), flush=True)
    print("With chunks, every metric:", cost(ROOT, rows), flush=True)
    print("The earlier release:", cost(options.earlier, rows), flush=True)


if __name__ == "__main__":
    main()
