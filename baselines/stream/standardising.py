"""Evening out an encoder's states before the head reads them.

Two thirds of the energy in RoBERTa's states lie in three nearly constant dimensions. They swamp a
cosine, and dropout turns them into noise.
"""

import torch
from torch import Tensor, nn

_DEVIATION = 0.5  # Near that of MiniLM's states, on which the head's settings were chosen.


class Standardiser(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.centre: Tensor = nn.Buffer(torch.zeros(size))
        self.scale: Tensor = nn.Buffer(torch.ones(size))

    def calibrate(self, states: Tensor) -> None:
        """Measure each dimension on `[pieces, size]`, once, before training."""
        self.centre = states.mean(0)
        self.scale = _DEVIATION / states.std(0, correction=0).clamp(min=1e-3)

    def forward(self, states: Tensor) -> Tensor:
        return (states - self.centre) * self.scale
