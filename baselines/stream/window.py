"""What a piece attends to: its own turn, and the earlier ones in its window."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Block = list[int]
"""Pieces that all see each other: a turn, or part of a turn that is too long for a window."""
Cache = dict[int, tuple[Any, Any]]
"""For each layer, the keys and the values of a window so far: [heads, pieces, head size]."""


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

    @property
    def pieces(self) -> NDArray[np.int64]:
        return np.array([piece for block in self.blocks for piece in block], np.int64)

    @property
    def positions(self) -> NDArray[np.int64]:
        return self.start + np.arange(sum(map(len, self.blocks)), dtype=np.int64)

    @property
    def mask(self) -> NDArray[np.float32]:
        """What is added to each new piece's attention: [new, cached + new], or all zero."""
        if len(self.blocks) == 1:
            return np.zeros((1, 1), np.float32)
        own = np.repeat(range(len(self.blocks)), [*map(len, self.blocks)])
        sees = own[:, None] >= np.pad(own, (self.start, 0))
        return np.where(sees, 0, -np.inf).astype(np.float32)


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
