"""Fetch a model from Hugging Face or a folder, and load it once."""

import ctypes
import hashlib
import json
import logging
import platform
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rag.errors import InputError
from rag.models import devices

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
WEIGHTS = ["model*.safetensors", "[0-9]_*/model.safetensors"]  # some embedders end in a layer with its own folder
OTHER_RUNTIMES = ["onnx/*", "openvino/*", "runs/*"]
SENTENCE_TRANSFORMERS = ("SentenceTransformer", "CrossEncoder")

# Or two threads would load a model twice, and share a tokenizer that can't be shared.
one_at_a_time = threading.RLock()
_pinned: dict[str, str] = {}


@contextmanager
def pinned(revisions: Mapping[str, str]) -> Iterator[None]:
    """Within this, each of these models is taken at the hub's commit that is given for it."""

    def pin(commits: Mapping[str, str]) -> None:
        _pinned.clear()
        _pinned.update(commits)
        for remembering in (fetch, described, is_reader, load):
            remembering.cache_clear()

    pin({name: commit for name, commit in revisions.items() if re.fullmatch("[0-9a-f]{40}", commit)})
    try:
        yield
    finally:
        pin({})


@cache
def fetch(name: str) -> Path:
    """The model's folder. The network is used only if the model is not on this machine yet."""
    if Path(name).is_dir():
        return Path(name)
    if commit := _pinned.get(name):
        try:
            return _snapshot(name, commit)
        except InputError:
            logging.getLogger("rag").warning("Revision %.12s of %s can't be had, so today's is used.", commit, name)
    return _snapshot(name)


def _snapshot(name: str, commit: str | None = None) -> Path:
    from huggingface_hub import snapshot_download

    patterns = {"allow_patterns": [*SMALL_FILES, *WEIGHTS], "ignore_patterns": OTHER_RUNTIMES}
    wanted: dict[str, Any] = {"revision": commit, **patterns}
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
    paths = [*Path(name).iterdir(), *Path(name).glob("[0-9]_*/*")]
    files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in paths)
    return hashlib.sha256(repr(files).encode()).hexdigest()[:40]


def identity(name: str, precision: str = "float32") -> dict[str, str]:
    """What a cache key must say of a model, with the precision that this machine gives for the one asked for."""
    return described(name, devices.resolved(precision))


@cache
def described(name: str, precision: str) -> dict[str, str]:
    """As `identity`, for a precision that is already resolved."""
    return {"model": name, "revision": revision(name), "precision": precision, "device": devices.device()}


def settings_of(name: str, file: str = "config.json") -> dict[str, Any]:
    """One of the model's JSON files. Empty if it is missing or damaged: loading the model will say what is wrong."""
    try:
        return dict(json.loads((fetch(name) / file).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


@cache
def is_reader(name: str) -> bool:
    """Whether the model marks its answer in a passage, and does not write one."""
    return any(head.endswith("ForQuestionAnswering") for head in settings_of(name).get("architectures") or [])


def writing_head(name: str) -> str:
    """The transformers class that loads this language model."""
    from transformers import AutoConfig

    with _explained(name, "a language model"):
        config = AutoConfig.from_pretrained(fetch(name), trust_remote_code=False)
    return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"


@lru_cache(maxsize=6)
def load(name: str, head: str, precision: str = "float32", adapter: Path | None = None) -> tuple[Any, Any]:
    """The tokenizer and the model. No code that comes with a model is run.

    `head` names a class of transformers or of sentence-transformers. `precision` is one that `identity` gave.
    `adapter` is a folder of LoRA weights, which are merged in.
    """
    import transformers

    from rag.models import exact, int8

    _keep_freed_memory()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = str(fetch(name))
    eight_bit = precision in ("int8", "exact")
    weights = {"dtype": "auto" if eight_bit else precision}
    with _explained(name, head):
        if head in SENTENCE_TRANSFORMERS:
            import sentence_transformers

            options = {"device": devices.device(), "local_files_only": True, "model_kwargs": weights}
            model = getattr(sentence_transformers, head)(folder, **options)
            tokenizer = model.tokenizer
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model = getattr(transformers, head).from_pretrained(folder, trust_remote_code=False, **weights)
    if head == "CrossEncoder" and not _ranks(name, model.transformers_model):
        raise InputError(
            f"The reranker {name} has no trained head for ranking, so it would order the chunks at random. "
            "Name a cross-encoder in retrieval.reranker, such as cross-encoder/ms-marco-MiniLM-L6-v2."
        )
    with exact.arithmetic(precision):
        if adapter:
            from peft import PeftModel

            model = PeftModel.from_pretrained(model.float(), str(adapter)).merge_and_unload()
            model = model.bfloat16() if precision == "bfloat16" else model
        if eight_bit:
            int8.quantize(model, exact=precision == "exact")
            model.float()
    return tokenizer, model.to(devices.device()).eval().requires_grad_(False)


def _ranks(name: str, model: Any) -> bool:
    """Whether a reranker's head came from its files. transformers fills a missing one with random numbers."""
    from safetensors import safe_open

    if not type(model).__name__.endswith("ForSequenceClassification"):
        return settings_of(name, "config_sentence_transformers.json").get("model_type") == "CrossEncoder"
    stored = set()
    for file in fetch(name).glob("*.safetensors"):
        with safe_open(file, "pt") as tensors:
            stored.update(tensors.keys())
    return all(key in stored for key, _ in model.named_parameters() if not key.startswith(model.base_model_prefix))


@contextmanager
def _explained(name: str, role: str) -> Iterator[None]:
    """Turns what goes wrong in loading a model into a message that names it."""
    import transformers
    from safetensors import SafetensorError

    kind = settings_of(name).get("model_type")
    if kind and kind not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"The model {name} has the architecture {kind}, which transformers {transformers.__version__} does not "
            "know. Upgrade transformers, choose another model, or serve this one behind an endpoint."
        )
    try:
        yield
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"The model {name} can't be loaded as {role}: {cause}") from None


def _keep_freed_memory() -> None:
    """glibc hands large tensors back to the kernel at once, and faulting them in again costs a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 28)
