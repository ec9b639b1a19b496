"""Our eight-bit layers beside torchao's and beside float32, in the same decoder and on the same prompts.

pip install torchao
python scripts/runtimes.py [MODEL [QUESTIONS]]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from llama_index.core.schema import NodeWithScore
from torchao.quantization import Int8DynamicActivationInt8WeightConfig, Int8WeightOnlyConfig, quantize_

from rag.models import hub, int8
from rag.models.cache import CallCache
from rag.study import Study
from rag.systems.pipeline.chunking import node_of
from rag.systems.pipeline.context import Context
from rag.systems.pipeline.engine import make_synthesizer

RUNTIMES: dict[str, Callable[[Any], Any]] = {
    "float32": lambda model: None,
    "ours": int8.quantize,
    "torchao, weights only": lambda model: quantize_(model.float(), Int8WeightOnlyConfig()),
    "torchao, weights and activations": lambda model: quantize_(model.float(), Int8DynamicActivationInt8WeightConfig()),
}


def main(model: str = "HuggingFaceTB/SmolLM2-360M-Instruct", questions: str = "2") -> None:
    study = Study.load(Path(__file__).parents[1] / "rag.toml", [f"generator.model={model}", "generator.max_tokens=32"])
    items = [item for item in study.latest(2).items if item.scores["source_hit"]][: int(questions)]
    asked = [(item.question, [NodeWithScore(node=node_of(chunk)) for chunk in item.chunks or []]) for item in items]
    for name, quantize in RUNTIMES.items():
        hub.load.cache_clear()
        with patch.object(int8, "quantize", quantize), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            synthesizer = make_synthesizer(
                Context(study.corpus, study.settings(2), CallCache(Path(cache)), Path(cache))
            )
            hub.load(model, hub.writing_head(model), "int8")
            started = time.process_time()
            answers = synthesizer.answer_all(asked, synthesizer.llm.complete_all)
            print(f"{name}: {time.process_time() - started:.1f} s of processor time", flush=True)
        for answer in answers:
            print("   ", repr(answer.response), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
