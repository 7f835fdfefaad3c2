"""Faster matrix products for the few pieces of one turn on a CPU.

With so few rows, a product spends its time on fetching and rearranging the weights. FBGEMM
rearranges them once and keeps them in 16 bits. Inputs and sums stay in 32 bits, so a piece's result
does not depend on what shares its batch, as it would with int8.
"""

import torch
from torch import Tensor, nn


class PackedLinear(nn.Module):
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


def pack_linears(network: nn.Module) -> None:
    """Replace every linear layer. The network can then no longer be trained, saved or moved."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, PackedLinear(child))
