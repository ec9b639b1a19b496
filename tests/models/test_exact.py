"""The exact precision, on small networks of the real architectures with random weights."""

import hashlib
import os
import subprocess
import sys

import pytest
import torch
import transformers

from rag.models import decoding, int8
from rag.models.exact import arithmetic

SHAPE = {"vocab_size": 200, "hidden_size": 128, "intermediate_size": 320, "num_hidden_layers": 4}
TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
PROMPT = list(range(3, 180))
OLD_PROCESSOR = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "OMP_NUM_THREADS": "2",
}


def network(family, exact=True):
    config = transformers.AutoConfig.for_model(family, num_attention_heads=4, num_key_value_heads=2, **SHAPE, **TOKENS)
    head = transformers.AutoModel if family in ("deberta-v2", "roberta") else transformers.AutoModelForCausalLM
    model, chance = head.from_config(config).eval().requires_grad_(False), torch.Generator().manual_seed(0)
    for weight in model.parameters():  # whole numbers, since drawing from a normal curve depends on the processor
        weight.copy_(torch.randint(-999, 1000, weight.shape, generator=chance) / 4096)
    if exact:
        with arithmetic("exact"):
            int8.quantize(model, exact=True)
    return model


def fingerprint():
    models = [network(family) for family in ("llama", "deberta-v2", "roberta")]
    with arithmetic("exact"):
        return hashlib.sha256(b"".join(m(torch.tensor([PROMPT]))[0].numpy().tobytes() for m in models)).hexdigest()


def test_every_bit_is_the_same_on_an_older_processor_and_with_no_eight_bit_kernels(monkeypatch):
    command = [sys.executable, "-c", "from tests.models.test_exact import fingerprint; print(fingerprint())"]
    elsewhere = subprocess.run(command, env=os.environ | OLD_PROCESSOR, capture_output=True, text=True, check=True)
    assert elsewhere.stdout.strip() == fingerprint()
    monkeypatch.setattr(int8, "available", lambda: False)
    assert elsewhere.stdout.strip() == fingerprint()


def test_it_stays_close_to_float32():
    ids = torch.tensor([PROMPT])
    with arithmetic("exact"):
        ours = network("llama")(ids).logits
    stock = network("llama", exact=False)(ids).logits
    assert torch.cosine_similarity(ours, stock, dim=-1).min() > 0.99


@pytest.mark.parametrize("family", ["llama", "smollm3"])
def test_prompts_that_begin_alike_are_read_once_and_answered_as_they_are_alone(family):
    model, prompts = network(family), [PROMPT, [*PROMPT[:150], 7, 7], PROMPT[:40], PROMPT]
    read = []
    with arithmetic("exact"):
        alone = [model.generate(torch.tensor([ids]), max_new_tokens=5, eos_token_id=None) for ids in prompts]
        model.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].shape[1]))
        together = decoding.decode(model, prompts, [0] * 4, 5, set(), 0, [0] * 4, exact=True)
    assert together == [ids[0, -5:].tolist() for ids in alone]
    assert read[:4] == [len(PROMPT), 2, 1, 1]
