"""Stand-ins for the linear layers: frozen ones, and ones with adapters."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from corefbench.baselines.training.cpu_arithmetic import Int8Matrix

_MIN_INT8_WEIGHTS = 500_000  # Below this, rounding the inputs costs about what it saves.
Layer = TypeVar("Layer", bound=nn.Module)


class FrozenLinear(nn.Module):
    """A linear layer that is not trained. With `int8`, training on a CPU multiplies in 8 bits."""

    def __init__(self, layer: nn.Linear, *, int8: bool = False) -> None:
        super().__init__()
        self.weight = layer.weight.requires_grad_(False)
        self.bias = layer.bias.requires_grad_(False)
        self._int8 = int8 and self.weight.numel() >= _MIN_INT8_WEIGHTS

    @cached_property
    def rounded(self) -> tuple[Int8Matrix, Int8Matrix]:
        """For the forward pass and the backward one. A warm start has loaded its weights by now."""
        return Int8Matrix(self.weight), Int8Matrix(self.weight.T.contiguous())

    def forward(self, states: Tensor) -> Tensor:
        if self._int8 and self.training and states.is_cpu:
            product: Tensor = _Int8Product.apply(states, self)  # type: ignore[no-untyped-call]
            return product
        return linear(states, self.weight, self.bias)

    def change(self) -> Tensor | float:
        return 0.0

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        layer = nn.Linear(self.weight.shape[1], len(self.weight), device="meta")
        layer.weight = nn.Parameter(self.weight + self.change())
        layer.bias = nn.Parameter(self.bias)
        return layer


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, layer: FrozenLinear) -> Tensor:
        context.layer = layer
        # A few dimensions are huge but nearly constant, and would use up the 8 bits.
        mean = states.mean(0)
        return layer.rounded[0].linear(states - mean).add_(linear(mean, layer.weight, layer.bias))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.rounded[1].linear(*gradients), None


class AdaptedLinear(FrozenLinear):
    """A frozen linear layer, whose weights keep their names, plus a trained low-rank product.

    Such an adapter (Hu et al., 2022) makes the result of fine-tuning small enough to ship.
    """

    def __init__(self, layer: nn.Linear, rank: int, *, int8: bool = False) -> None:
        super().__init__(layer, int8=int8)
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        return torch.addmm(super().forward(states), linear(states, self.down), self.up.T)

    def change(self) -> Tensor:
        return self.up @ self.down


def replace_layers(
    network: nn.Module, kind: type[Layer], replacement: Callable[[Layer], nn.Module]
) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, kind):
                setattr(parent, name, replacement(child))
