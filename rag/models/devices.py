"""Where models run, and in what precision that leaves them."""

import os
import platform
import shutil
from functools import cache
from importlib import metadata

from rag.errors import InputError


@cache
def device() -> str:
    """A CUDA GPU if torch can use one, else the CPU. RAG_DEVICE overrules that."""
    asked = os.environ.get("RAG_DEVICE", "").strip().lower()
    if asked not in ("", "cpu", "cuda"):
        raise InputError(f"RAG_DEVICE is set to {asked}. Give cpu or cuda, or leave it empty.")
    # Importing torch takes longer than all the rest of a run that the cache answers.
    if asked == "cpu" or not (asked or shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if asked and not torch.cuda.is_available():
        raise InputError("RAG_DEVICE is set to cuda, and this build of torch finds no GPU.")
    return "cuda" if torch.cuda.is_available() else "cpu"


@cache
def machine() -> list[str]:
    """What `resolved` depends on, found without importing torch."""
    return [platform.node(), platform.system(), platform.machine(), metadata.version("torch"), device()]


def resolved(precision: str) -> str:
    """The precision in which a model really runs on this machine, for the one asked for."""
    if precision == "int8" and device() == "cpu":
        from rag.models import int8

        return "int8" if int8.available() else "float32"
    if precision in ("int8", "auto") or (precision == "exact" and device() == "cuda"):
        return "bfloat16" if _has_bfloat16() else "float32"
    return precision


def _has_bfloat16() -> bool:
    """In hardware. Emulated, it is slower than float32."""
    import torch

    if device() == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    found: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()  # older releases can't say
    return bool(found.get("avx512_bf16") or found.get("amx_bf16"))
