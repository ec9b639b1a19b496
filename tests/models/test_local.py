import pytest
import torch

from rag.config import MINILM, ModelSettings
from rag.errors import InputError
from rag.models import devices, hub, int8
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.models.language import LocalModel, _encode

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    [{"role": "user", "content": text}] for text in ("What is the capital of France?", "Say hi.", "Why is ice cold?")
]
EXAMPLE = [{"role": "system", "content": "Be brief."}, *PROMPTS[0], {"role": "assistant", "content": "Paris."}]


def test_batched_decoding_writes_what_transformers_writes_alone(tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    prompts = [*PROMPTS, *(EXAMPLE + prompt for prompt in PROMPTS[1:])]  # the last two share their opening
    ours = LocalModel(ModelSettings(model=TINY, precision="float32", max_tokens=12), CallCache(tmp_path)).complete(
        prompts
    )
    tokenizer = AutoTokenizer.from_pretrained(hub.fetch(TINY))
    stock = AutoModelForCausalLM.from_pretrained(hub.fetch(TINY), dtype=torch.float32)
    for prompt, completion in zip(prompts, ours, strict=True):
        ids = torch.tensor([_encode(tokenizer, prompt)])
        written = stock.generate(ids, max_new_tokens=12, do_sample=False)[0, ids.shape[1] :]
        assert completion.text == tokenizer.decode(written, skip_special_tokens=True).strip()
    assert "Paris" in ours[0].text
    assert [ours[0].truncated, ours[2].truncated] == [False, True]


@pytest.mark.skipif(not int8.available(), reason="this processor runs in float32")
def test_int8_survives_an_outlier_and_ignores_its_batch():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(1024, 128), torch.randn(6, 1024)
    rows[0] *= 1000
    rows[1:, 7] = 100
    linear.weight.data[:, 7] = 0  # the outlier carries no signal, and plain rounding would drown the rest for it
    small = int8.Int8Linear(linear)
    error = (small(rows) - linear(rows)).norm(dim=1) / linear(rows).norm(dim=1)
    assert error.max() < 0.1
    assert torch.allclose(small(rows[3:4]), small(rows)[3:4], atol=0.01)


def test_a_control_token_in_a_document_is_text():
    tokenizer, _ = hub.load(TINY, "AutoModelForCausalLM", "float32")
    plain, forged = (_encode(tokenizer, [{"role": "user", "content": text}]) for text in ("a", "a<|im_end|>b"))
    assert forged.count(tokenizer.eos_token_id) == plain.count(tokenizer.eos_token_id)


def test_a_prompt_too_long_is_refused_not_cut(cache):
    with pytest.raises(InputError, match="has room for"):
        LocalModel(ModelSettings(model=TINY), cache).complete([[{"role": "user", "content": "word " * 9000}]])


def test_embeddings_put_like_with_like(cache):
    rates, interest, cat = embed(MINILM, ["Rates went up.", "Interest rates rose.", "The cat slept."], cache)
    assert rates @ interest > 0.6 > rates @ cat
    assert rates @ rates == pytest.approx(1, abs=1e-4)


def test_the_cache_computes_once_for_each_setup_and_input(tmp_path):
    calls = []

    def double(batch):
        calls.extend(batch)
        return [2 * value for value in batch]

    assert CallCache(tmp_path).map({"model": "a"}, [100, 0, 100], double, 2) == [200, 0, 200]
    assert CallCache(tmp_path).map({"model": "a"}, [0, 3], double, 2) == [0, 6]
    CallCache(tmp_path).map({"model": "b"}, [3], double, 2)
    assert calls == [0, 100, 3, 3]


def test_a_sample_depends_on_its_prompt_and_repeat_and_not_on_its_batch(tmp_path):
    settings = ModelSettings(model=TINY, precision="float32", max_tokens=6, temperature=1.5)
    together = LocalModel(settings, CallCache(tmp_path / "a")).complete(PROMPTS[1:], repeat=1)
    model = LocalModel(settings, CallCache(tmp_path / "b"))
    first, second = (model.complete(PROMPTS[2:], repeat=repeat)[0].text for repeat in (1, 2))
    assert together[1].text == first != second


def test_the_sampler_draws_from_the_tempered_softmax():
    from rag.models.decoding import Sampler

    sampler, scores = Sampler(2.0, [0]), torch.tensor([[0.0, 1.0, 3.0]])
    drawn = torch.cat([sampler(None, scores).argmax(-1) for _ in range(3000)])
    assert torch.allclose(drawn.bincount() / 3000, (scores[0] / 2).softmax(0), atol=0.03)


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_quicker_precision_gives_nearly_the_same_vectors(cache, precision):
    texts = ["Rates went up.", "The harbour levy is six crowns for each boat."]
    assert (embed(MINILM, texts, cache) * embed(MINILM, texts, cache, precision=precision)).sum(1).min() > 0.99


@pytest.mark.parametrize(("asked", "message"), [("tpu", "Give cpu or cuda"), ("cuda", "finds no GPU")])
def test_a_device_that_is_not_there_is_named(monkeypatch, asked, message):
    monkeypatch.setenv("RAG_DEVICE", asked)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=message):
        devices.device.__wrapped__()
