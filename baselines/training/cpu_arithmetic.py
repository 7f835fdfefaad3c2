"""Faster arithmetic for training on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

_ROW_MULTIPLE = 32
_MIN_ROWS = 16
_MIN_WEIGHTS = 50_000


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Tiny gradients and Adam's moments decay into denormal numbers, which are slow on a CPU."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def has_cpu_bf16() -> bool:
    """A CPU without these instructions emulates bf16, some thirty times slower than fp32."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def has_cpu_int8() -> bool:
    """With these instructions, a product in 8 bits is four times as fast as in fp32."""
    return bool(torch.cpu._is_vnni_supported())


class Int8Matrix:
    """A matrix that is rounded once, row by row, for many products."""

    def __init__(self, matrix: Tensor) -> None:
        largest = torch.maximum(matrix.amax(1, keepdim=True), -matrix.amin(1, keepdim=True))
        self._scales = largest.clamp(min=1e-20) / 127
        self._values = (matrix / self._scales).round_().to(torch.int8)

    def linear(self, rows: Tensor) -> Tensor:
        """Return about `rows @ matrix.T`."""
        other = Int8Matrix(rows)
        return (torch._int_mm(other._values, self._values.T) * other._scales).mul_(self._scales.T)


@contextmanager
def bf16_linears(model: nn.Module) -> Iterator[None]:
    """Have large linear layers multiply in bf16, while all else stays in fp32.

    Autocast gains nothing on inputs of varying length. oneDNN compiles a kernel for each new shape,
    at the cost of several products, and attention's backward pass is slower in bf16 than in fp32.
    """
    layers = [
        layer
        for layer in model.modules()
        if type(layer) is nn.Linear and layer.weight.numel() >= _MIN_WEIGHTS
    ]
    for layer in layers:
        vars(layer)["forward"] = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _forward(layer: nn.Linear, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, layer.in_features)
    if len(rows) < _MIN_ROWS:
        return linear(inputs, layer.weight, layer.bias)
    padded = rows.bfloat16()
    if spare := -len(rows) % _ROW_MULTIPLE:
        padded = pad(padded, (0, 0, 0, spare))
    bias = None if layer.bias is None else layer.bias.bfloat16()
    product = linear(padded, layer.weight.bfloat16(), bias)
    if spare:
        product = product[: len(rows)]
    return product.float().view(*inputs.shape[:-1], layer.out_features)
