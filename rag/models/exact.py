"""Arithmetic that gives the same bits on every processor, with any number of threads.

A processor chooses the order in which it adds up floats, and its own approximation of functions such as exp. That moves
the last bit of a result, an eight-bit layer now and then rounds it the other way, and a few layers later the model
writes another word. Here those operations run in float64 and are rounded back, which leaves the doubt eight digits
below the last one kept. The costly products are of whole numbers (see int8.py), and are exact as they are.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

SUMS = {"matmul", "bmm", "linear", "conv1d", "scaled_dot_product_attention", "mean", "sum", "softmax"}
NORMS = {"layer_norm", "rms_norm", "normalize", "rsqrt"}
CURVES = {"silu", "gelu", "tanh", "sigmoid", "exp", "log", "sin", "cos"}
INEXACT = SUMS | NORMS | CURVES


def _is_float32(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype == torch.float32


def _widened(value: Any) -> Any:
    return value.double() if _is_float32(value) else value


class ExactArithmetic(TorchFunctionMode):
    """Within this, torch's inexact operations on float32 are made in float64."""

    def __torch_function__(
        self, function: Callable, types: Any, arguments: tuple = (), options: dict[str, Any] | None = None
    ) -> Any:
        options = options or {}
        if function.__name__.strip("_") not in INEXACT or not (arguments and _is_float32(arguments[0])):
            return function(*arguments, **options)
        wide = {name: _widened(value) for name, value in options.items() if name != "dtype"}
        return function(*map(_widened, arguments), **wide).float()


def arithmetic(precision: str) -> AbstractContextManager:
    """What a model of this precision must be loaded and run within."""
    return ExactArithmetic() if precision == "exact" else nullcontext()
