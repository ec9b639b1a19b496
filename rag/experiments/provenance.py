"""What someone needs to know to repeat a run."""

import datetime
import hashlib
import os
import platform
import subprocess
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from rag.corpus import Corpus
from rag.models import hub
from rag.records.questions import QuestionSet
from rag.records.schema import Provenance, Source

PACKAGES = ("rag-logbook", "llama-index-core", "chromadb", "ragas", "torch", "transformers", "numpy")


def now() -> datetime.datetime:
    return datetime.datetime.now().astimezone().replace(microsecond=0)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def of_machine(root: Path, models: Iterable[str]) -> Provenance:
    """`models` are the local ones that were used."""
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    return Provenance(
        models={name: hub.revision(name) for name in sorted(set(filter(None, models)))},
        packages={"python": platform.python_version()} | {name: installed.get(name, "") for name in PACKAGES},
        commit=_commit(root),
        hardware=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {_processor()}",
    )


def with_data(provenance: Provenance, corpus: Corpus, indexed: Corpus, test_set: QuestionSet) -> Provenance:
    named = set(indexed.documents).union(*(question.documents for question in test_set.questions))
    sources = {
        name: Source(title=document.title, date=document.date, url=document.url)
        for name, document in corpus.documents.items()
        if name in named
    }
    data = {
        "corpus": corpus.name,
        "corpus_hash": corpus.hash,
        "redistribute": corpus.redistribute,
        "documents": sources,
        "indexed": list(indexed.documents),
        "test_set": test_set.version(),
        "test_set_hash": test_set.hash,
        "test_set_size": len(test_set.questions),
    }
    return provenance.model_copy(update=data)


def _commit(root: Path) -> str:
    """The commit, marked when the package or the settings differ from it."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True).stdout.decode().strip()

    try:
        return git("rev-parse", "HEAD") + ("+changes" if git("status", "--porcelain", "rag", "rag.toml") else "")
    except (OSError, subprocess.CalledProcessError):
        return ""


def _processor() -> str:
    import torch

    return torch.backends.cpu.get_cpu_capability()
