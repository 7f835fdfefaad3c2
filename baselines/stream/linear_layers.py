"""Stand-ins for the linear layers: adapted ones in training, and packed ones in use."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

Layer = TypeVar("Layer", bound=nn.Module)


class AdaptedLinear(nn.Module):
    """A frozen linear layer, whose weights keep their names, plus a trained low-rank product.

    Such an adapter (Hu et al., 2022) makes the result of fine-tuning small enough to ship.
    """

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight = layer.weight.requires_grad_(False)
        self.bias = layer.bias.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        plain = linear(states, self.weight, self.bias)
        return torch.addmm(plain, linear(states, self.down), self.up.T)

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        layer = nn.Linear(self.down.shape[1], len(self.up), device="meta")
        layer.weight = nn.Parameter(self.weight + self.up @ self.down)
        layer.bias = nn.Parameter(self.bias)
        return layer


class PackedLinear(nn.Module):
    """Faster matrix products for the few pieces of one turn on a CPU.

    With so few rows, a product spends its time on fetching and rearranging the weights. FBGEMM
    rearranges them once and keeps them in 16 bits. Inputs and sums stay in 32 bits, so a piece's
    result does not depend on what shares its batch, as it would with int8.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.detach()
        # The bare operator spares each call a search of its arguments in Python.
        self._multiply = torch.ops.quantized.linear_dynamic_fp16.op
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach(), bias)

    def forward(self, states: Tensor) -> Tensor:
        product: Tensor = self._multiply(states.float(), self._packed)
        return product


def can_pack() -> bool:
    """Whether this build of torch has the kernels for this CPU. It lacks them on most ARM chips."""
    try:
        PackedLinear(nn.Linear(1, 1))(torch.zeros(1, 1))
    except (AttributeError, RuntimeError):
        return False
    return True


def replace_layers(
    network: nn.Module, kind: type[Layer], replacement: Callable[[Layer], nn.Module]
) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, kind):
                setattr(parent, name, replacement(child))
