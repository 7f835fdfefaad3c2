"""The turn-causal encoder: a piece attends to its own turn and the earlier ones in its window."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from corefbench.baselines.stream.linear_layers import AdaptedLinear, FrozenLinear, replace_layers
from corefbench.baselines.stream.settings import SCHEMES, StreamSettings
from corefbench.baselines.training.cpu_arithmetic import has_cpu_bf16, has_cpu_int8
from corefbench.baselines.training.encoders import BERT_TYPES, Encoder
from corefbench.errors import CorefbenchError

_ROWS = 32
_DEVIATION = 0.5  # Near that of MiniLM's states, on which the head's settings were chosen.

Block = list[int]
"""Pieces that all see each other: a turn, or part of a turn that is too long for a window."""
Cache = dict[int, Tensor]
"""For each layer, the keys and values of a window so far: [pieces, 2, heads, head size]."""


@dataclass
class Extension:
    """Blocks to be added to one window."""

    cache: Cache
    start: int
    """How many pieces the window has before them."""
    scheme: int
    blocks: list[Block] = field(default_factory=list)
    repeated: int = 0
    """How many of their first pieces are only there as context after a restart."""


class Window:
    """Lays out a dialogue's turns. The layout is the same whether they come singly or at once."""

    def __init__(
        self, size: int, context: int, first_piece: int, scheme: int = 0, per_turn: int = 0
    ) -> None:
        self._scheme, self._per_turn = scheme, per_turn
        self._size, self._context, self._first_piece = size, context, first_piece
        self._blocks: list[Block] = []
        self._length = 0
        self._cache: Cache = {}

    def extend(self, turns: Iterable[list[int]]) -> list[Extension]:
        """Return what must be encoded for these turns, before any further call."""
        extensions = [Extension(self._cache, self._length, self._scheme)]
        step = self._size - self._context - 1
        for pieces in turns:
            for block in (pieces[at : at + step] for at in range(0, len(pieces), step)):
                if not 0 < self._length <= self._size - len(block):
                    extensions.append(self._restart())
                extensions[-1].blocks.append(block)
                self._blocks.append(block)
                self._length += len(block)
        return [extension for extension in extensions if extension.blocks]

    def _restart(self) -> Extension:
        # Positions are absolute, so the cache cannot slide: the latest blocks are encoded again.
        kept: list[Block] = []
        room = self._context
        for whole in reversed(self._blocks):
            # A long answer would otherwise push out the question that it answers.
            block = whole[: min(self._per_turn, self._context) or None]
            if not room:
                break
            if len(block) > room and kept:
                break
            kept.insert(0, block[-room:])
            room -= len(kept[0])
        self._blocks, self._length, self._cache = kept, 1 + self._context - room, {}
        return Extension(self._cache, 0, self._scheme, [[self._first_piece], *kept], self._length)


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
        lengths = [sum(map(len, extension.blocks)) for extension in extensions]
        rows = [
            (piece, index, extension.scheme)
            for extension in extensions
            for index, block in enumerate(extension.blocks)
            for piece in block
        ]
        places = [
            self._first_position + extension.start + offset
            for extension, length in zip(extensions, lengths, strict=True)
            for offset in range(length)
        ]
        pieces, blocks, schemes, positions = torch.tensor(
            [*zip(*rows, strict=True), places], device=self.network.device
        )
        masks = [_mask(e, own) for e, own in zip(extensions, blocks.split(lengths), strict=True)]
        states: Tensor = self.network.embeddings(
            input_ids=pieces[None],
            position_ids=positions[None],
            token_type_ids=torch.zeros_like(pieces)[None],
        )[0]
        # In bf16 a CPU compiles each product for its shape, so training keeps to a few shapes.
        in_bf16 = self.training and self._adapts_in_bf16 and states.is_cpu
        spare = -len(states) % _ROWS if in_bf16 else 0
        if spare:
            states, schemes = pad(states, (0, 0, 0, spare)), pad(schemes, (0, spare))
        rows_of = [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        with torch.autocast("cpu", torch.bfloat16) if in_bf16 else nullcontext():
            for depth, layer in enumerate(self.network.encoder.layer):
                if depth == self._scheme_depth:
                    states = states + self.schemes(schemes)
                attention = layer.attention
                projected = _project(attention.self, states).view(len(states), 3, self._heads, -1)
                # Attention over such short rows is faster in full precision.
                with torch.autocast("cpu", enabled=False) if in_bf16 else nullcontext():
                    attended = [
                        self._attend(projected[own], extension.cache, depth, mask)
                        for extension, own, mask in zip(extensions, rows_of, masks, strict=True)
                    ]
                if spare:
                    attended.append(projected.new_zeros(spare, self.size))
                states = attention.output(_joined(attended), states)
                states = layer.output(layer.intermediate(states), states)
        kept = zip(extensions, rows_of, strict=True)
        states = _joined([states[own.start + e.repeated : own.stop] for e, own in kept]).float()
        return states if self.standardiser is None else self.standardiser(states)

    @torch.no_grad()
    def join_projections(self) -> None:
        """Get queries, keys and values from one product. The encoder can then not be saved."""
        for layer in self.network.encoder.layer:
            attention = layer.attention.self
            parts = [attention.query, attention.key, attention.value]
            attention.query = attention.key = attention.value = None
            attention.joined = nn.Linear(self.size, 3 * self.size, device="meta")
            attention.joined.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
            attention.joined.bias = nn.Parameter(torch.cat([part.bias for part in parts]))

    def _attend(self, projected: Tensor, cache: Cache, depth: int, mask: Tensor | None) -> Tensor:
        """[pieces, 3, heads, head size] -> [pieces, size]"""
        query, new = projected.split_with_sizes([1, 2], dim=1)
        # A copy even at first, since a view would keep the whole batch's tensor alive.
        cache[depth] = torch.cat([cache[depth], new] if depth in cache else [new])
        key, value = cache[depth].permute(1, 2, 0, 3).chunk(2)  # [1, heads, pieces, head size]
        dropout = self._attention_dropout if self.training else 0.0
        attended = scaled_dot_product_attention(
            query.permute(1, 2, 0, 3), key, value, mask, dropout
        )
        return attended.transpose(1, 2).reshape(-1, self.size)


def _project(attention: Any, states: Tensor) -> Tensor:
    """Return queries, keys and values side by side."""
    if attention.query is None:
        joined: Tensor = attention.joined(states)
        return joined
    parts = (attention.query, attention.key, attention.value)
    return torch.cat([project(states) for project in parts], dim=1).float()


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _mask(extension: Extension, blocks: Tensor) -> Tensor | None:
    """Say which of a window's pieces each new one may see: [new, cached + new]. None means all."""
    if len(extension.blocks) == 1:
        return None
    return blocks[:, None] >= pad(blocks, (extension.start, 0))
