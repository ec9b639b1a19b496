"""Time judges on the same rows of a saved run, each with a cold cache.

python scripts/benchmark.py RUN --rows 20
python scripts/benchmark.py RUN --rows 1 --judges local llm ragas --base-url http://127.0.0.1:8080/v1 --model NAME
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from rag.config import JudgeSettings
from rag.models.cache import CallCache
from rag.records.schema import METRICS, Item
from rag.scoring.judges import make_judge, score_items
from rag.study import Study


def timed(settings: JudgeSettings, items: list[Item], metrics: list[str]) -> float:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        judge = make_judge(settings, CallCache(Path(folder)))
        started = time.perf_counter()
        score_items(items, judge, metrics)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--judges", nargs="+", default=["local"])
    parser.add_argument("--metrics", nargs="+", default=[name for name in METRICS if name != "answer_relevancy"])
    parser.add_argument("--base-url", default="")
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    answered = [
        item for item in Study.load().open(options.run.resolve()).items if item.citations and not item.abstained
    ]
    timed(JudgeSettings(), answered[-1:], options.metrics)  # loads the local models
    for kind in options.judges:
        items = [item.model_copy(deep=True) for item in answered[: options.rows]]
        settings = JudgeSettings(kind=kind, base_url=options.base_url, model=options.model, timeout=900, max_tokens=512)
        seconds = timed(settings, items, options.metrics) / len(items)
        result = {"judge": kind, "rows": len(items), "seconds a row": round(seconds, 2)}
        print(json.dumps(result | {"first row": items[0].scores | items[0].undefined}), flush=True)


if __name__ == "__main__":
    main()
