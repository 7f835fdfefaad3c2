"""Spans with their vectors and mention scores, and the choice of those that may be linked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from corefbench.baselines.span.windows import PieceSpan, Window
from corefbench.baselines.spans import NestedSpans


@dataclass(frozen=True)
class Candidates:
    spans: list[PieceSpan]
    """In the order of the dialogue."""
    vectors: Tensor  # [spans, size]
    scores: Tensor  # [spans]

    def __len__(self) -> int:
        return len(self.spans)

    def take(self, indices: Sequence[int]) -> "Candidates":
        index = torch.tensor(indices, dtype=torch.long, device=self.vectors.device)
        return Candidates(
            [self.spans[i] for i in indices],
            self.vectors.index_select(0, index),
            self.scores.index_select(0, index),
        )


def join(groups: Sequence[Candidates]) -> Candidates:
    return Candidates(
        [span for group in groups for span in group.spans],
        torch.cat([group.vectors for group in groups]),
        torch.cat([group.scores for group in groups]),
    )


def prune(spans: Sequence[PieceSpan], scores: Sequence[float], count: int) -> list[int]:
    """Index the `count` best spans, skipping any that crosses a better one. Nesting is allowed."""
    chosen: defaultdict[int, NestedSpans] = defaultdict(NestedSpans)
    best_first = sorted(range(len(spans)), key=scores.__getitem__, reverse=True)
    kept = (i for i in best_first if chosen[spans[i].part].add(*spans[i][1:3]))
    return sorted(islice(kept, count))


def remembered(known: Sequence[PieceSpan], window: Window, memory: int) -> range:
    """Index the last `memory` known mentions that have left the window.

    They stay candidates, with the vectors from the last window that held them.
    """
    outside = sum(span.part < window.parts[0].number for span in known)
    return range(max(0, outside - memory), outside)
