"""The generator and the judge behind a real OpenAI-compatible server: `pytest -m server`."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from rag.study import Study
from tests.conftest import TINY

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", TINY, "--device=cpu", "--dtype=float32"]
    process = subprocess.Popen([*command, "--host=127.0.0.1", f"--port={port}"])

    @retry(retry=retry_if_exception_type(httpx.HTTPError), stop=stop_after_delay(300), wait=wait_fixed(1))
    def wait_until_ready():
        assert process.poll() is None, "the server has ended"
        httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).raise_for_status()

    try:
        wait_until_ready()
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()
        process.wait()


def test_a_run_is_answered_and_judged_through_the_server(address, study_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("RAG_CACHE", str(tmp_path / "cache"))
    changes = ["retrieval.mode=bm25", "retrieval.top_k=1", "judge.kind=llm", "judge.max_tokens=100"]
    for part in ("generator", "judge"):
        changes += [f"{part}.base_url={address}", f"{part}.model={TINY}", f"{part}.concurrency=1"]
    study = Study.load(study_folder / "rag.toml", changes)
    run = study.evaluate(2, limit=1, metrics=["faithfulness"])
    [item], costs = run.items, run.record.costs
    assert not item.error and "Reserve Bank" in item.answer
    assert item.usage.prompt_tokens > 100 and 0 < item.usage.completion_tokens <= 24
    assert costs.system.paid.prompt_tokens == item.usage.prompt_tokens
    # So small a model seldom writes the JSON that it is asked for. Then the row says why it has no score.
    assert costs.judge.paid.prompt_tokens > costs.judge.paid.completion_tokens > 0
    assert (item.scores["faithfulness"] is None) == ("faithfulness" in item.undefined)
    assert "HTTP" not in item.undefined.get("faithfulness", "")
    again = study.evaluate(2, limit=1, metrics=["conciseness"], fresh=True)
    assert again.items[0].answer == item.answer and again.record.costs.system.paid.prompt_tokens == 0


def test_a_real_stream_reads_as_the_same_reply_does_whole(address, study_folder):
    def asked(stream):
        body = {"model": TINY, "messages": [{"role": "user", "content": "{question}"}], "stream": stream}
        body |= {"max_tokens": 12, "temperature": 0}
        body |= {"stream_options": {"include_usage": True}} if stream else {}
        changes = ["system.kind=http", f"http.url={address}/chat/completions", f"http.body='{json.dumps(body)}'"]
        changes += ["http.answer=choices[0].message.content", 'http.chunks=""']
        return Study.load(study_folder / "rag.toml", changes).evaluate(limit=1, metrics=["conciseness"]).items[0]

    whole, streamed = asked(False), asked(True)
    assert len(whole.answer.split()) > 3 and streamed.answer == whole.answer
    assert streamed.truncated and streamed.usage.prompt_tokens == whole.usage.prompt_tokens > 0
