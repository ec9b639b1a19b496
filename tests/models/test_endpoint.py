import json
import time

import pytest

from rag.config import Endpoint
from rag.errors import InputError
from rag.models import endpoint as module
from rag.models.cache import CallCache

PROMPT = [[{"role": "user", "content": "Hello {name} {{ x }}"}]]


@pytest.fixture
def model(endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "FIRST_WAIT", 0.001)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    return module.EndpointModel(Endpoint(model="m", base_url=endpoint.url, timeout=5), CallCache(tmp_path))


def test_a_reply_is_cached_without_the_key(model, endpoint, tmp_path):
    endpoint.reply = lambda body: "Hi."
    assert [model.complete(PROMPT)[0].text for _ in range(2)] == ["Hi.", "Hi."]
    [request] = endpoint.requests
    assert (request["messages"], request["key"], request["temperature"]) == (PROMPT[0], "Bearer sk-secret", 0)
    assert not any(b"sk-secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize("fault", [(429, "", {"Retry-After": "0"}), (503, "", {}), (200, "<html>", {}), "", None])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error(model, endpoint, fault):
    endpoint.reply = lambda body: fault
    assert model.complete(PROMPT)[0].error
    assert len(endpoint.requests) == module.ATTEMPTS
    replies = iter([fault, "Hi."])
    endpoint.reply = lambda body: next(replies)
    assert model.complete(PROMPT)[0].text == "Hi."


def test_a_hang_is_an_error(model, endpoint):
    model.settings.timeout = 0.05
    endpoint.reply = lambda body: time.sleep(0.3)
    assert "ReadTimeout" in model.complete(PROMPT)[0].error


def test_a_wrong_key_stops_at_once(model, endpoint):
    endpoint.reply = lambda body: (401, "bad key sk-secret", {})
    with pytest.raises(InputError, match="refused the key in OPENAI_API_KEY") as error:
        model.complete(PROMPT * 3)
    assert len(endpoint.requests) == 1
    assert "sk-secret" not in str(error.value)


def test_a_newer_model_gets_its_own_limit_field_and_a_cut_answer_is_marked(model, endpoint):
    cut = json.dumps({"choices": [{"message": {"content": "It was"}, "finish_reason": "length"}]})
    endpoint.reply = lambda body: (400, "Use max_completion_tokens", {}) if "max_tokens" in body else (200, cut, {})
    assert model.complete(PROMPT)[0].truncated
