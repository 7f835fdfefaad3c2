"""Low-rank adapters (Hu et al., 2022): fine-tuning whose result is small enough to ship."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear


class AdaptedLinear(nn.Module):
    """A frozen linear layer, whose weights keep their names, plus a trained low-rank product."""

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


def add_adapters(layers: nn.Module, rank: int) -> None:
    """Let an adapter learn in the place of each linear layer."""
    for parent in list(layers.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, AdaptedLinear(child, rank))


def merge_adapters(network: nn.Module) -> None:
    """Fold each adapter into its layer, so that it costs nothing in use."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, AdaptedLinear):
                setattr(parent, name, child.merged())
