import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import chromadb
import pytest

from rag.config import parse_settings
from rag.corpus import load_corpus
from rag.errors import InputError
from rag.models import hub
from rag.systems.pipeline import index, stores
from rag.systems.pipeline.retrieval import Retriever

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
        return Retriever(load_corpus(documents), settings, cache, tmp_path / study)

    return make


def on(server):
    return "store.kind=chroma-server", f"store.url={server}"


def test_every_store_gives_the_same_chunks(retriever, server):
    questions = ["What do small boats pay?", "What was said in March 2031 about prices?"]
    found = []
    for store in (["store.kind=chroma"], ["store.kind=memory"], on(server)):
        made = retriever("retrieval.route=true", "retrieval.top_k=3", *store)
        found.append([made.retrieve(question) for question in questions])
    assert found[0] == found[1] == found[2]
    assert [chunks[0].document for chunks in found[0]] == ["levy_2031_01_21.txt", "rates_2031_03_02.md"]


@pytest.mark.parametrize("kind", ["chroma", "chroma-server"])
def test_the_index_follows_the_files_and_embeds_only_what_changed(retriever, documents, server, monkeypatch, kind):
    store = [f"store.kind={kind}", f"store.url={server}", "retrieval.top_k=20"]
    retriever(*store)
    (documents / "fish.txt").unlink()
    (documents / "new.txt").write_text(f"A ferry sails to {kind}.", encoding="utf-8")
    (documents / "levy_2031_01_21.txt").write_text(f"The levy at {kind} is nine crowns.", encoding="utf-8")
    tokenizer, model = hub.load(parse_settings("", "f").retrieval.embedder, "AutoModel")
    batches = []

    def counted(**inputs):
        batches.append(len(inputs["input_ids"]))
        return model(**inputs)

    monkeypatch.setattr(hub, "load", lambda *_: (tokenizer, counted))
    changed = retriever(*store)
    assert sum(batches) == 2
    texts = [chunk.text for chunk in changed.retrieve("What is the levy?")]
    assert len(texts) == len(set(texts)) == changed.vectors.vectors.client.count() == 4
    assert "nine crowns" in texts[0]
    assert not any("six crowns" in text or "Herring" in text for text in texts)


def test_old_embedded_collections_go_and_those_in_use_stay(retriever, tmp_path):
    retriever("store.keep=1")
    (old,) = (tmp_path / "a").glob("rag-*")
    retriever("store.keep=1", "chunking.size=20")
    assert old.exists()
    os.utime(old, (0, time.time() - stores.IN_USE - 1))
    retriever("store.keep=1", "chunking.size=20")
    assert not old.exists()
    assert retriever("store.keep=1").retrieve("Herring")[0].document == "fish.txt"


def test_studies_on_one_server_delete_only_their_own_and_mend_a_loss(retriever, server, monkeypatch):
    client = chromadb.HttpClient(server)
    client.get_or_create_collection("someone-elses", metadata={"used": 0})
    theirs, ours = (retriever(*on(server), study=study) for study in "ba")
    monkeypatch.setattr(stores, "IN_USE", -1)
    retriever(*on(server), "store.keep=1", "chunking.size=20")
    left = {collection.name for collection in client.list_collections()}
    assert {"someone-elses", theirs.vectors.vectors.client.name} <= left
    assert ours.vectors.vectors.client.name not in left
    assert ours.retrieve("Herring")[0].document == "fish.txt"


def test_runs_that_fill_one_collection_at_once_leave_no_duplicate(retriever, server):
    retriever("store.kind=memory")
    with ThreadPoolExecutor(3) as pool:
        made = list(pool.map(lambda _: retriever(*on(server)), range(3)))
    assert {each.vectors.vectors.client.count() for each in made} == {len(made[0].chunks)}


def test_a_server_that_is_not_running_is_named(retriever):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Chroma server at http://127\.0\.0\.1.*chroma run"):
            retriever(*on(f"http://127.0.0.1:{ours.getsockname()[1]}"))


def test_overlong_chunks_get_one_warning(retriever, documents, caplog):
    for name in "xy":
        (documents / f"{name}.txt").write_text(f"{name} 1.5% " * 200, encoding="utf-8")
    retriever("store.kind=memory", "chunking.size=500").retrieve("Herring")
    assert [line[:24] for line in caplog.messages if "tokens" in line] == ["2 of 5 chunks are longer"]
