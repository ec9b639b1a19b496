"""Run part of a published phase again with a cold cache, and count the rows that come out the same.

python scripts/repeat.py RUN LIMIT [section.key=value ...]
"""

import os
import sys
import tempfile
from pathlib import Path

from rag.study import Study


def main(path: str, limit: str, *overrides: str) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["RAG_CACHE"] = folder
        study = Study.load(overrides=overrides)
        saved = study.open(Path(path).resolve())
        again = study.evaluate(saved.record.phase or 0, limit=int(limit), output=Path(folder) / "again.json")
    before = {item.id: item for item in saved.items}
    pairs = [(before[item.id], item) for item in again.items]
    same = {
        "chunks": [[c.text for c in a.chunks or []] == [c.text for c in b.chunks or []] for a, b in pairs],
        "answers": [a.answer == b.answer for a, b in pairs],
        "scores": [a.scores == b.scores for a, b in pairs],
        "proposed labels": [(a.proposal and a.proposal.label) == (b.proposal and b.proposal.label) for a, b in pairs],
    }
    for name, rows in same.items():
        print(f"{name}: the same in {sum(rows)} of {len(rows)} rows")
    for a, b in pairs:
        changes = {name: (a.scores[name], value) for name, value in b.scores.items() if value != a.scores[name]}
        if changes:
            print(a.id, "same answer" if a.answer == b.answer else "another answer", changes)


if __name__ == "__main__":
    main(*sys.argv[1:])
