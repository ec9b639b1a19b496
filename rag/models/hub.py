"""Fetch a model from Hugging Face or a folder, and load it once."""

import ctypes
import hashlib
import json
import logging
import platform
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rag.errors import InputError
from rag.models import devices

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
OTHER_RUNTIMES = ["onnx/*", "openvino/*", "runs/*"]


@cache
def fetch(name: str) -> Path:
    """The model's folder. The network is used only if the model is not on this machine yet."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    wanted: dict[str, Any] = {"allow_patterns": [*SMALL_FILES, "model*.safetensors"], "ignore_patterns": OTHER_RUNTIMES}
    try:
        folder = Path(snapshot_download(name, local_files_only=True, **wanted))
        if any(folder.glob("*.safetensors")):
            return folder
    except (OSError, ValueError):
        pass
    logging.getLogger("rag").info("Downloading %s", name)
    try:
        folder = Path(snapshot_download(name, **wanted))
    except Exception as error:  # the client raises its own, httpx's and the system's errors
        raise InputError(
            f"The model {name} is no folder and could not be downloaded ({type(error).__name__})."
        ) from None
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"The model {name} has no weights in the safetensors format.")
    return folder


def revision(name: str) -> str:
    """The hub's commit, or for a folder a fingerprint of its files."""
    if not Path(name).is_dir():
        return fetch(name).name
    files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in Path(name).iterdir())
    return hashlib.sha256(repr(files).encode()).hexdigest()[:40]


@cache
def identity(name: str, precision: str = "float32") -> dict[str, str]:
    """What a cache key must say of a model."""
    return {
        "model": name,
        "revision": revision(name),
        "precision": devices.resolved(precision),
        "device": devices.device(),
    }


@cache
def is_reader(name: str) -> bool:
    """Whether the model marks its answer in a passage, and does not write one."""
    try:
        heads = json.loads((fetch(name) / "config.json").read_text(encoding="utf-8"))["architectures"]
        return any(head.endswith("ForQuestionAnswering") for head in heads)
    except (OSError, ValueError, LookupError, TypeError):  # loading it will say what is wrong
        return False


@lru_cache(maxsize=6)
def load(name: str, head: str, precision: str = "float32") -> tuple[Any, Any]:
    """The tokenizer and the model. `head` names a transformers class, such as `AutoModel`.

    `precision` is one that `identity` gave.
    """
    import torch
    import transformers

    from rag.models import int8

    _keep_freed_memory()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = fetch(name)
    small = precision == "int8" and int8.available()
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = getattr(transformers, head).from_pretrained(folder, dtype="auto" if small else dtype)
    except (OSError, ValueError) as error:
        raise InputError(f"The model {name} can't be loaded as {head}: {str(error).splitlines()[0]}") from None
    if small:
        int8.quantize(model)
        model.float()
    return tokenizer, model.to(devices.device()).eval().requires_grad_(False)


def _keep_freed_memory() -> None:
    """glibc hands large tensors back to the kernel at once, and faulting them in again costs a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 28)
