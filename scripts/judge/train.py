"""Train the local judge's adapter: python scripts/judge/train.py ../shared/labels/train

Each stage starts from the adapter that the one before it saved, and resumes from its last checkpoint.
docs/judge-model.md describes the recipe.
"""

import argparse
import random
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import frozen
import invented
import partial
import peft
import public
import recombined
import reworded
import torch
import transformers
from public import Example
from safetensors.torch import load_file, save_file
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from rag.judges.local.model import BASE, WEIGHTS
from rag.judges.local.network import PAIR_OUTPUTS, TOKEN_OUTPUTS, Heads, encode
from rag.models import devices, int8

SEED = 0
BATCH_TOKENS, BATCH_ROWS = 1500, 24
RATE, WARM_UP = 4e-4, 30
LORA = peft.LoraConfig(r=32, lora_alpha=32, target_modules=r".*layer\.([6-9]|1[01])\..*(value_proj|dense)")
BFLOAT16 = devices.resolved("auto") == "bfloat16"


class Stage(NamedTuple):
    """What a stage learns from, and the share of the learning rate that it starts and ends at."""

    examples: Callable[[Path], list[Example]]
    first: float
    last: float


def mixed(labels: Path) -> list[Example]:
    again = random.Random(SEED + 1).sample(public.examples(labels, SEED + 1), 2200)
    return again + invented.examples(SEED + 1) + recombined.examples(labels, SEED + 1)


def harder(labels: Path) -> list[Example]:
    rng = random.Random(SEED + 2)
    again = rng.sample(public.examples(labels, SEED + 2), 2400) + rng.sample(recombined.examples(labels, SEED + 2), 600)
    return again + invented.examples(SEED + 2, share=0.2) + reworded.examples(SEED + 2)


def in_part(labels: Path) -> list[Example]:
    rng = random.Random(SEED + 3)
    again = rng.sample(public.examples(labels, SEED + 3), 1200) + rng.sample(recombined.examples(labels, SEED + 3), 400)
    again += invented.examples(SEED + 3, share=0.15) + rng.sample(reworded.examples(SEED + 3), 500)
    return again + partial.examples(labels, SEED + 3)


STAGES = [
    Stage(lambda labels: public.examples(labels, SEED), 1.0, 0.7),
    Stage(mixed, 0.8, 0.05),
    Stage(harder, 0.6, 0.02),
    Stage(in_part, 0.5, 0.02),
]


def start(earlier: Path | None) -> tuple[Any, Heads]:
    """The base model with an earlier stage's adapter, or with an empty one and heads made of its entailment outputs."""
    torch.manual_seed(SEED)
    base = transformers.AutoModelForSequenceClassification.from_pretrained(BASE, dtype=torch.float32)
    heads = Heads(base.config.hidden_size)
    entailed, neutral, contradicted = base.classifier.weight.detach()
    agrees = (entailed - (neutral + contradicted) / 2) / 2
    heads.pair.weight.data = torch.stack([agrees, (contradicted - neutral) / 2, agrees, -agrees / 2, agrees / 2])
    torch.nn.init.zeros_(heads.token.weight)
    base.to(torch.bfloat16 if BFLOAT16 else torch.float32)
    if earlier:
        heads.load_state_dict(load_file(earlier / "heads.safetensors"))
        model = peft.PeftModel.from_pretrained(base, earlier, is_trainable=True)
    else:
        model = peft.get_peft_model(base, LORA)
    if int8.available() and not BFLOAT16:
        frozen.quantize(model.deberta.encoder)
    return model.eval(), heads


def batches(tokenizer: Any, examples: list[Example], seed: int) -> list[list[Example]]:
    """Batches of like length, so that little is padding, in a random order."""
    rng = random.Random(seed)
    sized = [(len(tokenizer(*example.pair)["input_ids"]), rng.random(), example) for example in examples]
    found: list[list[Example]] = [[]]
    for length, _, example in sorted(sized, key=lambda row: row[:2]):
        if length * len(found[-1]) > BATCH_TOKENS or len(found[-1]) == BATCH_ROWS:
            found.append([])
        found[-1].append(example)
    rng.shuffle(found)
    return found


def losses(tokenizer: Any, model: Any, heads: Heads, batch: list[Example]) -> list[tuple[str, torch.Tensor]]:
    inputs = encode(tokenizer, [example.pair for example in batch])
    with torch.autocast("cpu", dtype=torch.bfloat16, enabled=BFLOAT16):
        of_pairs, of_tokens = heads(model, inputs)
    found = []
    for n, example in enumerate(batch):
        for name, label in example.labels.items():
            logit = of_pairs[n, PAIR_OUTPUTS.index(name)].float()
            found.append((name, cross_entropy(logit, torch.tensor(float(label)))))
        places = (inputs["offset_mapping"][n] - example.start).tolist()
        tokens = [t for t, side in enumerate(inputs.sequence_ids(n)) if side == 1 and places[t][1] > 0]
        for name, spans in example.marks.items() if tokens else ():
            marked = [float(any(a < places[t][1] and places[t][0] < b for a, b in spans)) for t in tokens]
            logits = of_tokens[n, tokens, TOKEN_OUTPUTS.index(name)].float()
            found.append((name, cross_entropy(logits, torch.tensor(marked))))
    return found


def train(model: Any, heads: Heads, number: int, labels: Path, checkpoint: Path) -> None:
    stage, tokenizer = STAGES[number - 1], transformers.AutoTokenizer.from_pretrained(BASE)
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    trained |= dict(heads.named_parameters())
    optimizer, done = torch.optim.AdamW(trained.values(), weight_decay=0.01), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        optimizer.load_state_dict(saved["optimizer"])
        for name, value in trained.items():
            value.data = saved["weights"][name]
        done = saved["done"]
    plan = batches(tokenizer, stage.examples(labels), SEED + number)
    print(f"Stage {number}: {sum(map(len, plan))} examples in {len(plan)} batches", flush=True)
    recent = defaultdict(list)
    for step, batch in enumerate(plan[done:], done + 1):
        share = stage.first + (stage.last - stage.first) * step / len(plan)
        optimizer.param_groups[0]["lr"] = RATE * min(step / WARM_UP, 1) * share
        found = losses(tokenizer, model, heads, batch)
        (torch.stack([loss for _, loss in found]).sum() / 16).backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        for name, loss in found:
            recent[name].append(loss.item())
        if step % 20 == 0:
            weights = {name: value.data for name, value in trained.items()}
            state = {"weights": weights, "optimizer": optimizer.state_dict(), "done": step}
            torch.save(state, checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)
            means = ", ".join(f"{name} {sum(seen) / len(seen):.2f}" for name, seen in sorted(recent.items()))
            print(f"{step}/{len(plan)}, {time.process_time() / 60:.1f} min: {means}", flush=True)
            recent.clear()


def save(model: Any, heads: Heads, folder: Path) -> None:
    model.half().save_pretrained(folder)
    (folder / "README.md").unlink()  # peft's empty model card
    save_file(heads.state_dict(), folder / "heads.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="the folder of labelled sets to train on")
    parser.add_argument("--checkpoints", type=Path, default=Path(".cache/judge-training"))
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    options.checkpoints.mkdir(parents=True, exist_ok=True)
    folders = [options.checkpoints / f"stage{number}" for number in range(1, len(STAGES) + 1)]
    for number, (earlier, folder) in enumerate(zip([None, *folders], folders, strict=False), 1):
        if not (folder / "heads.safetensors").exists():
            model, heads = start(earlier)
            train(model, heads, number, options.labels, folder.with_suffix(".pt"))
            save(model, heads, folder)
    shutil.copytree(folders[-1], options.output, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
