import gc
import os
import random
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import chromadb
import numpy as np
import pytest
from llama_index.core import QueryBundle

from rag.config import Chunking, parse_settings
from rag.config.pipeline import Store
from rag.corpus import Document, load_corpus
from rag.errors import InputError
from rag.models import hub
from rag.systems.pipeline import index, stores
from rag.systems.pipeline.context import Context
from rag.systems.pipeline.engine import QueryEngine

FILES = {
    "levy_2031_01_21.txt": "The harbour levy is six crowns.\n\nBoats under ten metres pay half.",
    "rates_2031_03_02.md": "The policy rate rose to four per cent.\n\nInflation is falling.",
    "fish.txt": "Herring catches doubled.\n\nThe fleet bought new nets.",
}


@pytest.fixture
def documents(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def retriever(documents, cache, tmp_path):
    def make(*changes, study="a"):
        index._index.cache_clear()  # as in a new process
        settings = parse_settings(
            "[chunking]\nsize = 10\noverlap = 0\n[retrieval]\nprecision = 'float32'", "f", overrides=changes
        )
        return QueryEngine(Context(load_corpus(documents), settings, cache, tmp_path / study))

    return make


def collection(engine):
    return engine.retriever.retriever.vectors.index.vector_store.client


def on(server):
    return "store.kind=chroma-server", f"store.url={server}"


def test_every_store_gives_the_same_chunks(retriever, server):
    questions = ["What do small boats pay?", "What was said in March 2031 about prices?"]
    found = []
    for store in (["store.kind=chroma"], ["store.kind=memory"], on(server)):
        made = retriever("retrieval.route=true", "retrieval.top_k=3", *store)
        found.append([made.chunks(question) for question in questions])
    assert found[0] == found[1] == found[2]
    assert [chunks[0].document for chunks in found[0]] == ["levy_2031_01_21.txt", "rates_2031_03_02.md"]


@pytest.mark.parametrize("kind", ["chroma", "chroma-server"])
def test_the_index_follows_the_files_and_embeds_only_what_changed(retriever, documents, server, monkeypatch, kind):
    store = [f"store.kind={kind}", f"store.url={server}", "retrieval.top_k=20"]
    retriever(*store)
    (documents / "fish.txt").unlink()
    (documents / "new.txt").write_text(f"A ferry sails to {kind}.", encoding="utf-8")
    (documents / "levy_2031_01_21.txt").write_text(f"The levy at {kind} is nine crowns.", encoding="utf-8")
    _, model = hub.load(parse_settings("", "f").retrieval.embedder, "SentenceTransformer", "float32")
    encode, batches = model.encode_document, []

    def counted(texts, **options):
        batches.append(len(texts))
        return encode(texts, **options)

    monkeypatch.setattr(model, "encode_document", counted)
    changed = retriever(*store)
    assert sum(batches) == 2
    texts = [chunk.text for chunk in changed.chunks("What is the levy?")]
    assert len(texts) == len(set(texts)) == collection(changed).count() == 4
    assert "nine crowns" in texts[0]
    assert not any("six crowns" in text or "Herring" in text for text in texts)


def test_no_text_or_title_reaches_a_server(retriever, server):
    engine = retriever(*on(server), "chunking.headers=true")
    stored = str(collection(engine).get(include=["documents", "metadatas"]))
    assert "fish.txt" in stored
    assert not any(word in stored for word in ("Herring", "crowns", "January"))
    assert engine.chunks("Herring")[0].text.startswith("Herring catches doubled.")


def test_old_embedded_collections_go_and_those_in_use_stay(retriever, tmp_path):
    retriever("store.keep=1")
    (old,) = (tmp_path / "a").glob("rag-*")
    retriever("store.keep=1", "chunking.size=20")
    assert old.exists()
    os.utime(old, (0, time.time() - stores.IN_USE - 1))
    retriever("store.keep=1", "chunking.size=20")
    assert not old.exists()
    assert retriever("store.keep=1").chunks("Herring")[0].document == "fish.txt"


def test_studies_on_one_server_delete_only_their_own_and_mend_a_loss(retriever, server, monkeypatch):
    client = chromadb.HttpClient(server)
    client.get_or_create_collection("someone-elses", metadata={"used": 0})
    theirs, ours = (retriever(*on(server), study=study) for study in "ba")
    monkeypatch.setattr(stores, "IN_USE", -1)
    retriever(*on(server), "store.keep=1", "chunking.size=20")
    left = {each.name for each in client.list_collections()}
    assert {"someone-elses", collection(theirs).name} <= left
    assert collection(ours).name not in left
    assert ours.chunks("Herring")[0].document == "fish.txt"


def test_runs_that_fill_one_collection_at_once_leave_no_duplicate(retriever, server):
    retriever("store.kind=memory")
    with ThreadPoolExecutor(3) as pool:
        made = list(pool.map(lambda _: retriever(*on(server)), range(3)))
    assert {collection(each).count() for each in made} == {5}


def test_a_server_that_is_not_running_is_named(retriever):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Chroma server at http://127\.0\.0\.1.*chroma run"):
            retriever(*on(f"http://127.0.0.1:{ours.getsockname()[1]}"))


def test_overlong_chunks_get_one_warning(retriever, documents, caplog):
    for name in "xy":
        (documents / f"{name}.txt").write_text(f"{name} 1.5% " * 200, encoding="utf-8")
    retriever("store.kind=memory", "chunking.size=500").chunks("Herring")
    assert [line[:24] for line in caplog.messages if "tokens" in line] == ["2 of 5 chunks are longer"]


class Scattered:
    """An embedder that gives each number a direction of its own."""

    def identity(self):
        return {"model": "scattered"}

    def embed(self, texts, query=False, progress=""):
        return np.array([np.random.default_rng(int(text.split()[0])).normal(size=8) for text in texts])


def numbered(count):
    text = "\n\n".join(f"{number} is one of the numbers in this document." for number in range(count))
    return index.Index((Document("numbers.txt", text),), Chunking(size=10, overlap=0))


def nearest(vectors, number):
    query = QueryBundle("", embedding=Scattered().embed([str(number)])[0].tolist())
    return int(vectors.nearest(query, 1, None)[0].text.split()[0])


def test_a_damaged_index_is_built_again_and_a_sound_one_is_not(tmp_path, caplog):
    """Chroma writes a segment's files from 1,000 chunks on."""
    nodes = numbered(1355)

    def reopened():
        gc.collect()  # closes the last client, as the end of a process would
        vectors = index.Vectors("n", nodes.nodes, nodes.chunker, Scattered(), Store(), tmp_path)
        assert [nearest(vectors, number) for number in (0, 700, 1354)] == [0, 700, 1354]
        (home,) = tmp_path.glob("rag-*")
        return home

    def junk(file):
        file.write_bytes(random.Random(0).randbytes(file.stat().st_size))

    damages = [
        ("*/header.bin", lambda file: shutil.rmtree(file.parent)),
        ("*/data_level0.bin", lambda file: os.truncate(file, 5000)),
        ("*/data_level0.bin", junk),
        ("chroma.sqlite3", junk),
    ]
    home = reopened()
    assert reopened() == reopened() == home
    for pattern, damage in damages:
        damage(next(home.glob(pattern)))
        home = reopened()
    assert sum("is being built again" in line for line in caplog.messages) == len(damages)


def test_a_small_index_is_kept_from_one_run_to_the_next(tmp_path, caplog):
    """Chroma rewrites the files of a small one whenever it opens them."""
    homes = set()
    for _ in range(3):
        assert nearest(numbered(3).vectors(Scattered(), Store(), tmp_path), 2) == 2
        gc.collect()
        homes.update(tmp_path.glob("rag-*"))
    assert (len(homes), caplog.messages) == (1, [])


def test_more_chunks_than_one_call_takes_go_in_several(tmp_path, monkeypatch):
    assert chromadb.PersistentClient(tmp_path / "other").get_max_batch_size() >= stores.BATCH
    monkeypatch.setattr(stores, "BATCH", 4)
    vectors = numbered(10).vectors(Scattered(), Store(), tmp_path)
    assert [nearest(vectors, number) for number in range(10)] == list(range(10))


def test_a_server_that_falls_silent_is_not_waited_for(retriever, server, monkeypatch):
    engine, released = retriever(*on(server)), threading.Event()
    monkeypatch.setattr(chromadb.Collection, "query", lambda *_, **__: released.wait())
    monkeypatch.setattr(stores, "TIMEOUT", 0.5)
    with pytest.raises(InputError, match=server):  # on a busy machine, connecting again may be what times out
        engine.chunks("Herring")
    released.set()
