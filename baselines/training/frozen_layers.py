"""An encoder cut in two, so that its frozen lower layers read each input only once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel


class SplitEncoder:
    """The frozen half has no dropout, so what is remembered changes the speed and nothing else."""

    def __init__(self, network: PreTrainedModel, frozen_layers: int, megabytes: int) -> None:
        self._network: Any = network
        self._frozen_layers = frozen_layers
        self._bytes_left = megabytes * 10**6
        self._cache: dict[tuple[int, ...], Tensor] = {}

    def lower(self, pieces: Tensor, mask: Tensor | None) -> Tensor:
        """Return `[inputs, pieces, size]` after the frozen layers."""
        embeddings = self._network.embeddings.eval()
        layers = self._network.encoder.layer[: self._frozen_layers].eval()
        return _through(layers, embeddings(input_ids=pieces), mask)

    def cached_lower(self, inputs: Sequence[Sequence[int]]) -> Tensor:
        """As `lower`, and padded with zeros. The first inputs are remembered, while they fit."""
        return pad_sequence([self._alone(tuple(pieces)) for pieces in inputs], batch_first=True)

    def upper(self, states: Tensor, mask: Tensor) -> Tensor:
        return _through(self._network.encoder.layer[self._frozen_layers :], states, mask)

    def _alone(self, pieces: tuple[int, ...]) -> Tensor:
        # In a batch, rounding would depend on the other inputs, and so on where a run was resumed.
        states = self._cache.get(pieces)
        if states is None:
            row = torch.tensor([pieces], device=self._network.device)
            states = self.lower(row, None)[0].to("cpu")
            if states.nbytes <= self._bytes_left:
                self._cache[pieces] = states
                self._bytes_left -= states.nbytes
        return states.to(self._network.device)


def _through(layers: Any, states: Tensor, mask: Tensor | None) -> Tensor:
    bias = None if mask is None else mask.to(states.dtype).log()[:, None, None]
    for layer in layers:
        states = layer(states, bias)
    return states
