"""Langflow's replies as a loopback server gives them, and with RAG_TEST_LANGFLOW set, a real one (docs/langflow.md)."""

import json
import os
import runpy
from pathlib import Path

import pytest

import rag
from tests.loopback import serving, tiny_models

REAL = os.environ.get("RAG_TEST_LANGFLOW")
real = pytest.mark.skipif(not REAL, reason="needs a Langflow server at RAG_TEST_LANGFLOW")
METRICS = ["source_hit"]


def node(id, type="Other", gives=(), **fields):
    template = {name: value if isinstance(value, dict) else {"value": value} for name, value in fields.items()}
    return {"id": id, "data": {"type": type, "node": {"template": template, "outputs": [{"types": list(gives)}]}}}


SHARED = [
    node("Embedder", gives=["Embeddings"], model=[{"name": "old", "provider": "P"}], api_base=""),
    node("Store", collection_name="theirs", number_of_results=4),
]
FLOWS = {
    "query": [
        *SHARED,
        node("Model", gives=["LanguageModel"], model_name="old", temperature=0, api_key=""),
        node("Out", "ChatOutput"),
        node("Chunks", "ChatOutput"),
    ],
    "ingest": [
        *SHARED,
        node("Files", path={"type": "file"}),
        node("Split", chunk_size=1, chunk_overlap=0, separator=""),
    ],
}


def said(id, text):
    return {"component_id": id, "results": {"message": {"text": text, "sender": "Machine"}}}


def langflow(request):
    route = request.path.removeprefix("/api/v1/")
    if route == "flows/":
        examples = [] if request.query.get("remove_example_flows") == "true" else [{"id": "example", "name": "query"}]
        return [{"id": name, "name": name} for name in FLOWS] + examples
    if route.startswith("flows/"):
        return {"id": route[6:], "name": route[6:], "data": {"nodes": FLOWS[route[6:]]}}
    if route.startswith("files/upload/"):
        return {"file_path": "ingest/now_" + request.body.split(b'filename="')[1].split(b'"')[0].decode()}
    hit = json.dumps({"text": "Some words.", "file_path": "/data/ingest/now_1_sample_speech_2031_01_21.txt"}, indent=1)
    return {"outputs": [{"outputs": [said("Chunks", f"```json\n{hit}\n```\n" * 2), said("Out", "An answer.")]}]}


def evaluate(folder, url, *settings, limit=2, **named):
    named = {"base_url": url, "flow": "query", "attempts": 1} | named
    changes = ["system.kind=langflow", "corpus.path=data/sample/speeches", *settings]
    study = rag.Study.load(folder / "rag.toml", changes + [f"langflow.{key}={value}" for key, value in named.items()])
    return study.evaluate(limit=limit, metrics=METRICS)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAG_CACHE", str(tmp_path / "cache"))


def test_a_change_of_chunking_or_embedder_gets_a_collection_of_its_own(study_folder):
    with serving(langflow) as server:

        def runs(**named):
            server.requests.clear()
            run = evaluate(study_folder, server.url, ingest_flow="ingest", **named)
            return run, *([r.body for r in server.requests if r.path.endswith(f"run/{f}")] for f in FLOWS)

        run, asked, [ingest] = runs(chunk_size=300, embedder="e")
        first = ingest["tweaks"]["Store"]["collection_name"]
        assert (ingest["tweaks"]["Split"], len(ingest["tweaks"]["Files"]["path"])) == ({"chunk_size": 300}, 12)
        assert asked[0]["tweaks"]["Embedder"] == {"model": [{"name": "e", "provider": "P"}]}
        assert asked[0]["session_id"] != asked[1]["session_id"]
        assert (run.items[0].answer, [chunk.text for chunk in run.items[0].chunks]) == (
            "An answer.",
            ["Some words."] * 2,
        )
        assert run.items[0].chunks[0].document == "sample_speech_2031_01_21.txt"
        _, asked, again = runs(chunk_size=300, embedder="e", model="m", top_k=2)
        assert not again and asked[0]["tweaks"]["Store"] == {"collection_name": first, "number_of_results": 2}
        for change in ({"chunk_size": 400, "embedder": "e"}, {"chunk_size": 300, "embedder": "f"}):
            _, asked, [ingest] = runs(**change)
            assert asked[0]["tweaks"]["Store"] == ingest["tweaks"]["Store"] != {"collection_name": first}


def test_an_empty_answer_s_tokens_are_counted_and_reasoning_is_dropped(study_folder):
    texts = iter(["", "<think>Hm.</think>An answer."])

    def reply(request):
        if "run/" not in request.path:
            return langflow(request)
        output = said("Out", next(texts))
        output["results"]["message"]["properties"] = {"usage": {"input_tokens": 5, "output_tokens": 1}}
        return {"outputs": [{"outputs": [output, said("Chunks", "Words.")]}]}

    with serving(reply) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr("rag.models.transport.FIRST_WAIT", 0)
        [item] = evaluate(study_folder, server.url, limit=1, attempts=2).items
    assert (item.answer, item.usage.prompt_tokens) == ("An answer.", 10)


def test_an_ingest_that_fails_asks_nothing_and_is_run_again(study_folder):
    with serving(lambda request: (500, "{}", {}) if "run/" in request.path else langflow(request)) as server:
        with pytest.raises(rag.InputError, match="no question was asked"):
            evaluate(study_folder, server.url, ingest_flow="ingest")
        server.reply = langflow
        evaluate(study_folder, server.url, ingest_flow="ingest")
        names = [r.body["tweaks"]["Store"]["collection_name"] for r in server.requests if "run/ingest" in r.path]
        assert len(set(names)) == 2


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"flow": "qery"}, "has no flow qery. Its flows: ingest, query"),
        ({"chunk_size": 300}, "no splitter .* Is langflow.ingest_flow missing"),
        ({"embedder": "e"}, "needs langflow.ingest_flow"),
        ({"tweaks.Modle.temperature": 1}, "The nearest is Model"),
        ({"tweaks.Model.temprature": 1}, "The nearest is temperature"),
        ({"chunks_from": "Store"}, "has the outputs Out, Chunks"),
    ],
)
def test_a_setting_that_langflow_would_ignore_is_refused(study_folder, named, message):
    with serving(langflow) as server, pytest.raises(rag.InputError, match=message):
        evaluate(study_folder, server.url, **named)


def test_keys_are_sent_and_not_saved(study_folder, monkeypatch):
    monkeypatch.setenv("LANGFLOW_API_KEY", "first-secret-0123456789")
    monkeypatch.setenv("MODEL_KEY", "second-secret-0123456789")
    with serving(langflow) as server:
        run = evaluate(study_folder, server.url, **{"tweaks.Model.api_key": "${MODEL_KEY}"})
        last = server.requests[-1]
        assert (last.headers["x-api-key"][:5], last.body["tweaks"]["Model"]["api_key"][:6]) == ("first", "second")
        assert "-secret-" not in run.path.read_text(encoding="utf-8")
        server.reply = lambda request: (403, "{}", {})
        with pytest.raises(rag.InputError, match="refused the key in LANGFLOW_API_KEY"):
            evaluate(study_folder, server.url)


def test_a_flow_that_can_be_run_and_not_read_still_answers(study_folder):
    with serving(lambda request: langflow(request) if request.method == "POST" else (404, "{}", {})) as server:
        run = evaluate(study_folder, server.url, chunks_from="Chunks", **{"tweaks.Model.temperature": 1})
        assert (run.items[0].answer, len(run.items[0].chunks)) == ("An answer.", 2)
        assert server.requests[-1].body["tweaks"] == {"Model": {"temperature": 1}}


@real
@pytest.mark.parametrize("store", ["faiss", "pgvector"])
def test_each_tweak_takes_effect_in_real_langflow(study_folder, store):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/langflow/install.py"))["install"](REAL)
    with serving(tiny_models) as models, serving(tiny_models) as other:
        flows = {"flow": "rag-{store}-query", "ingest_flow": "rag-{store}-ingest", "store": store}
        usual = flows | {"embedder_url": f"{models.url}/v1", "model_url": f"{models.url}/v1", "embedder": "e1"}

        def chunks(**named):
            models.requests.clear()
            run = evaluate(study_folder, REAL, **usual | named)
            assert [item.error for item in run.items] == [None, None]
            chunks.answer = run.items[0].answer
            return [chunk for item in run.items for chunk in item.chunks]

        large = chunks(chunk_size=1500, model="m1")
        assert chunks.answer.startswith("m1:") and len(large) == 8
        assert all(chunk.start is not None for chunk in large)
        assert len(chunks(chunk_size=1500, top_k=1, model="m2", model_url=f"{other.url}/v1")) == 2
        assert chunks.answer.startswith("m2:") and (len(models.requests), len(other.requests)) == (2, 2)
        small = chunks(chunk_size=200, chunk_overlap=0, separator='". "', embedder="e2")
        assert {request.body["model"] for request in models.requests if "embed" in request.path} == {"e2"}
        assert sum(len(chunk.text) for chunk in small) < sum(len(chunk.text) for chunk in large) / 3
        direct = chunks(chunk_size=1500, chunks_from="Store", answer_from="ChatOutput")
        assert [chunk.text for chunk in direct] == [chunk.text for chunk in large]
