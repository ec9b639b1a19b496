"""RAG Logbook: evaluate a RAG system, keep each run, and publish the report."""

import os
from importlib import import_module
from typing import Any

os.environ.setdefault("RAGAS_DO_NOT_TRACK", "true")
os.environ.setdefault("ANONYMIZED_TELEMETRY", "False")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_HOMES = {
    "Study": "rag.study",
    "Run": "rag.run",
    "InputError": "rag.errors",
    "score": "rag.methods.scoring",
    "compare": "rag.methods.comparing",
    "gate": "rag.methods.gating",
    "history": "rag.methods.history",
    "sweep": "rag.methods.sweeping",
    "drift": "rag.methods.drifting",
    "generate": "rag.methods.generating",
    "interference": "rag.methods.growing",
    "probe": "rag.methods.probing",
    "robustness": "rag.methods.perturbing",
    "review_questions": "rag.methods.reviewing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Names are imported on first use, so that `rag --help` stays quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
