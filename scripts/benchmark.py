"""Time the project beside the usual way of doing the same work, and write the table in docs/speed.md.

python scripts/benchmark.py --documents DIR DIR    everything; the folders are those to index
python scripts/benchmark.py sweep rerun            only these rows
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import baselines
from llama_index.core.schema import NodeWithScore

from rag.analysis.rows import passed
from rag.config import JudgeSettings
from rag.experiments.interference.run import grown
from rag.judges.base import make_judge
from rag.judges.grading import grade
from rag.metrics.registry import RAGAS_METRICS
from rag.models.cache import CallCache
from rag.models.embedders import make_embedder
from rag.models.replies import Completion, Messages
from rag.records.files import write_json
from rag.records.schema import Item
from rag.run import Run
from rag.study import Study
from rag.systems.pipeline.chunking import node_of
from rag.systems.pipeline.context import Context
from rag.systems.pipeline.engine import QueryEngine, make_synthesizer

ROOT = Path(__file__).parents[1]
JSON_LOAD = "import json, sys; kept = [json.load(open(path, encoding='utf-8')) for path in sys.argv[1:]]"
FAST = ["generator.precision=int8", "judge.precision=int8"]  # the published study is in the slower, exact precision
GRID = {
    "chunking.size": ["80", "160"],
    "retrieval.mode": ["dense", "bm25", "hybrid"],
    "retrieval.top_k": ["2", "4", "6", "8"],
}


class Result(NamedTuple):
    what: str
    ours: float
    theirs: float


def timed(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def command(cache: Path, *arguments: str) -> float:
    call, variables = [sys.executable, "-m", "rag", *arguments], os.environ | {"RAG_CACHE": str(cache)}
    return timed(lambda: subprocess.run(call, cwd=ROOT, env=variables, check=True, stdout=subprocess.DEVNULL))


def asked(study: Study) -> list[Item]:
    """The rows of the newest run of phase 2, with their chunks."""
    return [item.model_copy(deep=True) for item in study.latest(2).items]


def indexing(study: Study, options: argparse.Namespace) -> Result:
    corpus = grown(study.corpus, options.documents)[-1]
    settings = study.changed("retrieval.precision=auto").settings(2)
    stock = baselines.indexer(settings)
    with scratch() as folder:
        make_embedder(settings, CallCache(folder / "warm")).embed(["This loads the model."])
        ours = timed(QueryEngine, Context(corpus, settings, CallCache(folder / "calls"), folder / "ours"))
        return Result(f"{len(corpus.documents)} documents", ours, timed(stock, corpus, folder / "stock"))


def answering(study: Study, options: argparse.Namespace) -> Result:
    settings, (ours, theirs) = study.settings(2), (asked(study)[: options.questions] for _ in range(2))
    with scratch() as folder:
        synthesizer = make_synthesizer(Context(study.corpus, settings, CallCache(folder / "calls"), folder))

        def answer(items: list[Item], complete: Callable[[list[Messages]], list[Completion]]) -> None:
            rows = [(item.question, [NodeWithScore(node=node_of(c)) for c in item.chunks or []]) for item in items]
            for item, written in zip(items, synthesizer.answer_all(rows, complete), strict=True):
                item.answer, item.cited = written.response, written.cited

        synthesizer.llm.complete("Does this load the model?")
        seconds = timed(answer, ours, synthesizer.llm.complete_all)
        one_at_a_time = baselines.answerer(settings.generator)
        stock = timed(answer, theirs, lambda prompts: list(map(one_at_a_time, prompts)))
    judge, passes = make_judge(settings.judge, study.cache), []
    for items in (ours, theirs):
        for item in items:
            item.annotation = item.proposal = None
        items = grade(items, judge, ["correctness"])
        passes.append(sum(bool(passed(item)) for item in items))
    return Result(
        f"{len(ours)} questions; the judge passes {passes[0]} of ours and {passes[1]} of theirs", seconds, stock
    )


def scoring(study: Study, options: argparse.Namespace) -> Result:
    def score(settings: JudgeSettings, items: list[Item]) -> tuple[float, int]:
        """The seconds, and how many scores came back."""
        with scratch() as folder:
            started = time.perf_counter()
            graded = grade(items, make_judge(settings, CallCache(folder)), RAGAS_METRICS)
            seconds = time.perf_counter() - started
        return seconds, sum(item.scores[metric] is not None for item in graded for metric in RAGAS_METRICS)

    rows = [item for item in asked(study) if item.citations and not item.abstained]
    score(JudgeSettings(), rows[-1:])  # loads the models
    ours, our_scores = score(JudgeSettings(), rows[: options.rows])
    with scratch() as folder, baselines.served(study.settings().generator, CallCache(folder)) as address:
        judge = JudgeSettings(kind="ragas", base_url=address, model="local", timeout=3600, max_tokens=256)
        theirs, their_scores = score(judge, rows[: options.rows])
    return Result(f"{options.rows} × 4 scores; we gave {our_scores}, and ragas {their_scores}", ours, theirs)


def sweep(study: Study, options: argparse.Namespace) -> Result:
    """The separate runs share a cache too, as they would for a user."""
    with scratch() as folder:
        common = ["--retrieval-only"]
        axes = [f"--grid={name}={','.join(values)}" for name, values in GRID.items()]
        ours = command(
            folder / "ours", "sweep", *common, *axes, "--set=sweep.confirm=false", f"--output={folder / 'sweep.json'}"
        )
        cells = list(itertools.product(*([f"--set={name}={v}" for v in values] for name, values in GRID.items())))
        common += ["--phase=2", f"--questions={study.settings().questions.tuning}", f"--output={folder / 'run.json'}"]
        theirs = sum(command(folder / "theirs", "evaluate", *common, *cell) for cell in cells)
    return Result(f"{len(cells)} cells", ours, theirs)


def rerun(study: Study, options: argparse.Namespace) -> Result:
    with scratch() as folder:
        arguments = ["evaluate", "--phase=2", f"--limit={options.questions}", f"--output={folder / 'run.json'}"]
        arguments += [f"--set={setting}" for setting in FAST]
        first, again = (command(folder, *arguments) for _ in range(2))
    return Result(f"phase 2, {options.questions} questions", again, first)


def enlarged(path: Path, rows: int, folder: Path) -> Path:
    """A saved run's rows over and over, each copy a question of its own. Such a record is for timing alone."""
    record = json.loads(path.read_bytes())
    record["items"] = [
        item | {"id": f"{item['id']}-{number}", "question": f"{item['question']} ({number})"}
        for number, item in zip(range(rows), itertools.cycle(record["items"]))
    ]
    return write_json(record, folder / path.name)


def processor_seconds(*arguments: str | Path) -> float:
    """Of a new Python process, from its start. Windows does not report them."""
    before = os.times()
    subprocess.run([sys.executable, *arguments], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def reading(name: str, runs: list[Run], rows: int) -> Result:
    with scratch() as folder:
        files = [enlarged(run.path, rows, folder) for run in runs]
        size = sum(file.stat().st_size for file in files) / 1e6
        ours, theirs = processor_seconds("-m", "rag", name, *files), processor_seconds("-c", JSON_LOAD, *files)
    return Result(f"{len(files)} × {rows:,} rows, {size:.0f} MB; processor time", ours, theirs)


def table(study: Study, options: argparse.Namespace) -> Result:
    return reading("table", [study.latest(3)], options.saved_rows)


def compare(study: Study, options: argparse.Namespace) -> Result:
    return reading("compare", [study.latest(2), study.latest(3)], options.saved_rows)


def startup(study: Study, options: argparse.Namespace) -> Result:
    calls = ["--help"], ["table", str(study.latest(2).path)]
    medians = [statistics.median(command(study.cache_folder, *call) for _ in range(5)) for call in calls]
    theirs = statistics.median(timed(subprocess.check_call, [sys.executable, "-c", "import ragas"]) for _ in range(3))
    return Result("the slower of `rag --help` and `rag table`", max(medians), theirs)


WORKS = {
    indexing: "stock llama-index and Chroma",
    answering: "transformers, float32, one at a time",
    scoring: "stock ragas with the local model",
    sweep: "separate runs",
    rerun: "the first run",
    table: "`json.load`",
    compare: "`json.load`",
    startup: "`import ragas`",
}


def write_row(page: Path, name: str, result: Result, beside: str) -> str:
    """In place of the row that begins with this name."""
    times = f"{result.ours:.1f} s | {beside} | {result.theirs:.1f} s | {result.theirs / result.ours:.3g}×"
    row = f"| {name} | {result.what} | {times} |"
    text = re.sub(rf"(?m)^\| {name} \|.*", lambda _: row, page.read_text(encoding="utf-8"), count=1)
    page.write_text(text, encoding="utf-8", newline="\n")
    return row


def main() -> None:
    works = {work.__name__: work for work in WORKS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("works", nargs="*", default=list(works), help=", ".join(works))
    parser.add_argument("--documents", nargs="+", type=Path, default=[], help="folders to index beside the corpus")
    parser.add_argument("--questions", type=int, default=40, help="for answering and rerun")
    parser.add_argument("--rows", type=int, default=10, help="for scoring")
    parser.add_argument("--saved-rows", type=int, default=28_000, help="for table and compare")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "speed.md")
    options = parser.parse_args()
    if unknown := set(options.works) - set(works):
        parser.error(f"there is no row {', '.join(unknown)}")
    for name in options.works:
        result = works[name](Study.load(ROOT / "rag.toml", overrides=FAST), options)
        print(write_row(options.page, name, result, WORKS[works[name]]), flush=True)


if __name__ == "__main__":
    main()
