"""Where vectors are kept: embedded Chroma, a Chroma server, or llama-index's in-memory store.

A collection is named for its content and never changes once full, so no run can spoil another's. A run marks its
collection as used every few minutes, and only collections that have long gone unmarked are deleted.
"""

import hashlib
import os
import platform
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from rag.config.pipeline import Store
from rag.errors import InputError

# Chroma's index is approximate, and differs from build to build. A search this wide is exhaustive for a study's corpus.
HNSW: Any = {"hnsw": {"space": "cosine", "ef_search": 4000, "ef_construction": 200, "num_threads": 1}}
BATCH = 2000
PREFIX = "rag-logbook-"
RENEW, IN_USE, ABANDONED = 300, 3600, 30 * 86400  # seconds
TIMEOUT = 60

# Gives the embedded nodes whose ids are not among those stored, a batch at a time.
Missing = Callable[[set[str]], Iterator[list[Any]]]


@contextmanager
def named_faults(store: Store, folder: Path) -> Iterator[None]:
    """Turns what goes wrong in a store into a message that says where."""
    import httpx
    from chromadb.errors import ChromaError

    try:
        yield
    except (ChromaError, httpx.HTTPError, OSError) as error:
        if store.kind != "chroma-server":
            cause = " ".join(str(error).split())[:120]
            raise InputError(f"{folder}: the index can't be used ({cause}). The folder is safe to delete.") from None
        raise InputError(
            f"The Chroma server at {store.url} failed ({type(error).__name__}). Is `chroma run` running there?"
        ) from None


def in_memory(missing: Missing) -> Any:
    from llama_index.core.vector_stores import SimpleVectorStore

    vectors = SimpleVectorStore()
    for nodes in missing(set()):
        vectors.add(nodes)
    return vectors


def embedded(name: str, missing: Missing, store: Store, folder: Path) -> tuple[Any, Any]:
    """The vector store and its client. Each has a folder to itself, as embedded Chroma allows only one writer."""
    import chromadb

    home = folder / f"{PREFIX}{name}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        home.mkdir(exist_ok=True)
        home.touch()
        used = {path.name: path.stat().st_mtime for path in folder.glob(f"{PREFIX}*")}
        for old in _stale(used, store.keep):
            shutil.rmtree(folder / old, ignore_errors=True)
    with FileLock(home / "lock"):
        client = chromadb.PersistentClient(str(home), chromadb.Settings(anonymized_telemetry=False))
        collection = client.get_or_create_collection(home.name, configuration=HNSW, embedding_function=None)
        return _filled(collection, missing), client


def on_server(name: str, missing: Missing, store: Store, folder: Path) -> tuple[Any, Any]:
    """The vector store and its client. A study deletes only its own collections, and those unused for a month."""
    from chromadb.errors import NotFoundError

    client = _connect(store)
    ours = PREFIX + hashlib.sha256(f"{platform.node()} {folder.resolve()}".encode()).hexdigest()[:8]
    collection = client.get_or_create_collection(
        f"{ours}-{name}", configuration=HNSW, metadata={"used": time.time()}, embedding_function=None
    )
    collection.modify(metadata={"used": time.time()})
    listed = [(other.name, other.metadata or {}) for other in client.list_collections()]
    used = {other: marks["used"] for other, marks in listed if other.startswith(PREFIX) and "used" in marks}
    abandoned = [other for other, moment in used.items() if time.time() - moment > ABANDONED]
    for old in {*abandoned, *_stale({other: used[other] for other in used if other.startswith(ours)}, store.keep)}:
        with suppress(NotFoundError):  # another run was quicker
            client.delete_collection(old)
    return _filled(collection, missing), client


def _connect(store: Store) -> Any:
    import chromadb
    import httpx

    key = os.environ.get(store.api_key_env, "").strip()
    headers = {"Authorization": f"Bearer {key}", "X-Chroma-Token": key} if key else {}
    url = store.url.rstrip("/")
    # Chroma's client would wait for ever on a silent server, and has no setting for that.
    status = httpx.get(f"{url}/api/v2/auth/identity", headers=headers, timeout=10).status_code
    if status in (401, 403):
        raise InputError(f"The Chroma server at {url} refused the key in {store.api_key_env} ({status}).")
    try:
        client = chromadb.HttpClient(url, headers=headers, settings=chromadb.Settings(anonymized_telemetry=False))
    except Exception:  # it raises a bare Exception for a reply that it can't read
        raise InputError(f"{url} does not answer as a Chroma server does. Check store.url.") from None
    client._server._session.timeout = TIMEOUT
    return client


def _filled(collection: Any, missing: Missing) -> Any:
    from llama_index.vector_stores.chroma import ChromaVectorStore

    vectors = ChromaVectorStore(chroma_collection=collection)
    pages = (collection.get(include=[], limit=BATCH, offset=start) for start in range(0, collection.count(), BATCH))
    for nodes in missing({name for page in pages for name in page["ids"]}):
        vectors.add(nodes)
    return vectors


def _stale(used: dict[str, float], keep: int) -> list[str]:
    newest_first = sorted(used, key=used.__getitem__, reverse=True)
    return [name for name in newest_first[keep:] if time.time() - used[name] > IN_USE]
