"""Spans with their vectors and mention scores, and the choice of those that may be linked."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from corefbench.baselines.span.windows import PieceSpan, Window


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


def prune(candidates: Candidates, count: int) -> Candidates:
    """Keep the `count` best spans, skipping any that crosses a better one. Nesting is allowed."""
    kept: list[int] = []
    last_end: dict[tuple[int, int], int] = {}
    first_start: dict[tuple[int, int], int] = {}
    for index in candidates.scores.argsort(descending=True, stable=True).tolist():
        part, start, end = candidates.spans[index][:3]
        if any(
            last_end.get((part, inside), end) > end
            or first_start.get((part, inside), start) < start
            for inside in range(start + 1, end)
        ):
            continue
        kept.append(index)
        if len(kept) == count:
            break
        last_end[part, start] = max(end, last_end.get((part, start), end))
        first_start[part, end] = min(start, first_start.get((part, end), start))
    return candidates.take(sorted(kept))


def with_memory(
    inside: Candidates, known: Candidates | None, window: Window, memory: int
) -> Candidates:
    """Put the last `memory` known mentions that have left the window before those `inside` it.

    They keep the vectors from the last window that held them.
    """
    if known is None or not memory:
        return inside
    outside = sum(span.part < window.parts[0].number for span in known.spans)
    return join([known.take(range(max(0, outside - memory), outside)), inside])
