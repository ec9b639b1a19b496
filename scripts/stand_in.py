"""Whether generated questions rank retrieval settings as written ones do.

python scripts/stand_in.py ../shared/labels/clapnq/corpus ../shared/labels/clapnq/questions.json drafts.json
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from scipy.stats import kendalltau

import rag

GRID = {"retrieval.mode": ["dense", "bm25", "hybrid"], "chunking.size": [40, 120], "retrieval.top_k": [1, 4]}
METRICS = ["source_hit", "reciprocal_rank"]


def scores(corpus: Path, questions: Path) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        changes = [f"corpus.path={corpus.resolve()}", "chunking.overlap=0", "store.kind=memory"]
        changes += [f"questions.{part}={questions.resolve()}" for part in ("test", "tuning")]
        study = rag.Study(Path(folder), overrides=changes)
        result = rag.sweep(study, GRID, retrieval_only=True, confirm=False)
    return result.frame.set_index("cell")[METRICS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "written", "generated"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    written, generated = (scores(options.corpus, path) for path in (options.written, options.generated))
    print(pd.concat({"written": written, "generated": generated}, axis=1).round(2).to_string())
    for metric in METRICS:
        tau = kendalltau(written[metric], generated[metric][written.index]).statistic
        print(f"Kendall's tau over {len(written)} settings, by {metric}: {tau:.2f}")


if __name__ == "__main__":
    main()
