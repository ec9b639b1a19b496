"""How often local models agree with the model-labelled examples of rubrics: python scripts/measure_rubrics.py MODEL…"""

import json
import sys
import tempfile
import time
from pathlib import Path

from rag.config import JudgeSettings
from rag.judges.base import make_judge
from rag.judges.rubrics import RubricReader
from rag.metrics.criteria.choosing import NO_ABUSE
from rag.models.cache import CallCache
from rag.records.schema import Item, Rating

EXAMPLES = Path(__file__).parents[1] / "tests" / "judges" / "rubric_examples.json"


def measure(model: str, cache: CallCache) -> None:
    reader = RubricReader(make_judge(JudgeSettings(rubric_model=model), cache))
    examples = json.loads(EXAMPLES.read_text(encoding="utf-8"))
    reader.read(NO_ABUSE, [Item(id="loading", question="?", answer="!")])
    right, started = {True: 0, False: 0}, time.process_time()
    for example in examples:
        rubric = NO_ABUSE if example["rubric"] == "no_abuse" else example["rubric"]
        [found] = reader.read(rubric, [Item(id="1", question=example["question"], answer=example["answer"])])
        if isinstance(found, Rating) and found.score == example["met"]:
            right[example["met"]] += 1
        else:
            print(f"  wrong: {example['rubric']} | {example['answer']} | {found}")
    seconds = (time.process_time() - started) / len(examples)
    print(f"{model}: {right[True]} met and {right[False]} missed are right, of {len(examples)}; {seconds:.1f} s each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in sys.argv[1:]:
            measure(name, CallCache(Path(folder)))
