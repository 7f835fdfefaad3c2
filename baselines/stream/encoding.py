"""The turn-causal encoder: a pretrained network's layers, with a cache for each window."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from corefbench.baselines.stream.linear_layers import AdaptedLinear, FrozenLinear, replace_layers
from corefbench.baselines.stream.settings import SCHEMES, StreamSettings
from corefbench.baselines.stream.window import Extension
from corefbench.baselines.training.cpu_arithmetic import has_cpu_bf16, has_cpu_int8
from corefbench.baselines.training.encoders import BERT_TYPES, Encoder
from corefbench.errors import CorefbenchError

_ROWS = 32
_DEVIATION = 0.5  # Near that of MiniLM's states, on which the head's settings were chosen.


class Standardiser(nn.Module):
    """Evens out an encoder's states before the head reads them.

    Two thirds of the energy in RoBERTa's states lie in three nearly constant dimensions. They swamp
    a cosine, and dropout turns them into noise.
    """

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


class CausalEncoder(nn.Module):
    """Runs a pretrained network's layers with a cache for each window.

    The library's own forward pass needs one rectangular cache for a batch, and windows fill and
    restart at their own pace. Here all pieces share each matrix product, without padding, and only
    attention is done window by window.
    """

    def __init__(self, encoder: Encoder, settings: StreamSettings) -> None:
        super().__init__()
        config = encoder.network.config
        relative = getattr(config, "position_embedding_type", "absolute") != "absolute"
        if config.model_type not in BERT_TYPES or relative:
            raise CorefbenchError(
                f"the stream model cannot cache this {config.model_type} encoder. Choose one with "
                f"absolute positions, of the type {', '.join(BERT_TYPES)}."
            )
        self.network: Any = encoder.network
        self.size: int = config.hidden_size
        self._heads: int = config.num_attention_heads
        self._attention_dropout: float = config.attention_probs_dropout_prob
        self._first_position: int = config.max_position_embeddings - encoder.max_pieces
        layers: Any = encoder.network.get_submodule("encoder.layer")
        del layers[settings.encoder_layers or len(layers) :]
        if settings.adapter_rank:
            self.network.requires_grad_(False)
            # So few weights need no dropout, which would take a tenth of the time on a CPU.
            for module in self.network.modules():
                if isinstance(module, nn.Dropout):
                    module.p = 0.0
            int8 = settings.mixed_precision and has_cpu_int8() and not has_cpu_bf16()
            adapt = partial(AdaptedLinear, rank=settings.adapter_rank, int8=int8)
            freeze = partial(FrozenLinear, int8=int8)
            replace_layers(layers[: settings.frozen_layers], nn.Linear, freeze)
            replace_layers(layers[settings.frozen_layers :], nn.Linear, adapt)
        # The trainer's own mixed precision knows only plain linear layers. Autocast trains
        # adapters a fifth faster than it would.
        self._adapts_in_bf16 = (
            settings.adapter_rank > 0 and settings.mixed_precision and has_cpu_bf16()
        )
        # The scheme enters above the frozen layers, which then need no gradients.
        self._scheme_depth = settings.frozen_layers
        self.schemes = nn.Embedding(len(SCHEMES), self.size)
        nn.init.zeros_(self.schemes.weight)
        self.standardiser = Standardiser(self.size) if settings.standardise else None

    def forward(self, extensions: Sequence[Extension]) -> Tensor:
        """Fill the caches, and return the states of the new pieces in order: [pieces, size]."""
        device = self.network.device
        rows = [
            np.stack(np.broadcast_arrays(e.pieces, self._first_position + e.positions, e.scheme))
            for e in extensions
        ]
        pieces, positions, schemes = torch.from_numpy(np.hstack(rows)).to(device)
        masks = [torch.from_numpy(extension.mask).to(device) for extension in extensions]
        states = self.embed(self.network.get_input_embeddings()(pieces), positions)
        # In bf16 a CPU compiles each product for its shape, so training keeps to a few shapes.
        in_bf16 = self.training and self._adapts_in_bf16 and states.is_cpu
        spare = -len(states) % _ROWS if in_bf16 else 0
        states, schemes = pad(states, (0, 0, 0, spare)), pad(schemes, (0, spare))
        ends = accumulate((own.shape[1] for own in rows), initial=0)
        rows_of = [slice(*pair) for pair in pairwise(ends)]
        empty = (states.new_zeros(self._heads, 0, self.size // self._heads),) * 2
        with torch.autocast("cpu", torch.bfloat16) if in_bf16 else nullcontext():
            for depth, layer in enumerate(self.network.encoder.layer):
                if depth == self._scheme_depth:
                    states = states + self.schemes(schemes)
                projected, attended = project(layer, states), []
                # Attention over such short rows is faster in full precision.
                with torch.autocast("cpu", enabled=False) if in_bf16 else nullcontext():
                    for extension, own, mask in zip(extensions, rows_of, masks, strict=True):
                        cached = extension.cache.get(depth, empty)
                        new, keys, values = self.attend([p[own] for p in projected], *cached, mask)
                        extension.cache[depth] = keys, values
                        attended.append(new)
                states = transform(layer, pad(torch.cat(attended), (0, 0, 0, spare)), states)
        kept = zip(extensions, rows_of, strict=True)
        states = torch.cat([states[own.start + e.repeated : own.stop] for e, own in kept]).float()
        return states if self.standardiser is None else self.standardiser(states)

    def embed(self, words: Tensor, positions: Tensor) -> Tensor:
        own = self.network.embeddings
        summed = words + own.token_type_embeddings.weight[0] + own.position_embeddings(positions)
        states: Tensor = own.dropout(own.LayerNorm(summed))
        return states

    def attend(
        self, projected: Sequence[Tensor], keys: Tensor, values: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return [pieces, size], and the cache with these pieces, in the precision that it had."""
        heads, _, size = keys.shape
        query, key, value = (part.reshape(-1, heads, size).transpose(0, 1) for part in projected)
        keys = torch.cat([keys, key.to(keys.dtype)], dim=1)
        values = torch.cat([values, value.to(values.dtype)], dim=1)
        dropout = self._attention_dropout if self.training else 0.0
        attended = scaled_dot_product_attention(
            query[None], keys[None].float(), values[None].float(), mask, dropout
        )
        return attended.transpose(1, 2).reshape(-1, heads * size), keys, values


def project(layer: Any, states: Tensor) -> list[Tensor]:
    own = layer.attention.self
    return [part(states).float() for part in (own.query, own.key, own.value)]


def transform(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
    states = layer.attention.output(attended, states)
    transformed: Tensor = layer.output(layer.intermediate(states), states)
    return transformed
