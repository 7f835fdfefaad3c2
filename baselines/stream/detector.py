"""Finding the mentions of a turn."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from corefbench.baselines.stream.reading import TurnInput
from corefbench.baselines.stream.settings import WIDEST
from corefbench.baselines.stream.traces import Span

_PRIOR = -3.0  # Few spans are mentions. Starting from that keeps the first steps cheap.


def candidate_spans(turn: TurnInput, max_width: int) -> NDArray[np.int64]:
    """List the spans that lie within a sentence, as rows of `[start, end)`."""
    sentences = np.array([*turn.sentences, *[-1] * max_width])
    lasts = np.arange(len(turn.tokens))[:, None] + np.arange(max_width)
    starts, extra = np.nonzero(sentences[lasts] == sentences[lasts[:, :1]])
    return np.stack([starts, starts + extra + 1], axis=1)


def choose_spans(
    spans: NDArray[np.int64], logits: NDArray[np.float32], threshold: float
) -> list[Span]:
    """Take the spans above the threshold, best first. They may nest but not cross."""
    above = np.flatnonzero(logits > threshold)
    chosen: list[Span] = []
    ends: dict[int, int] = {}  # Of the longest chosen span from each start, and the other way.
    starts: dict[int, int] = {}
    for start, end in spans[above[np.argsort(-logits[above], kind="stable")]].tolist():
        inside = range(start + 1, end)
        if all(start <= starts.get(at, at) and ends.get(at, at) <= end for at in inside):
            chosen.append((start, end))
            ends[start] = max(end, ends.get(start, end))
            starts[end] = min(start, starts.get(end, start))
    return chosen


class Detector(nn.Module):
    """Scores a span from its width and the pieces at and just outside its two ends."""

    def __init__(self, input_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.ends = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_size, 4 * size))
        self.widths = nn.Embedding(WIDEST, size)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(size, 1))
        nn.init.zeros_(self.widths.weight)

    def forward(
        self, states: Tensor, turns: Sequence[TurnInput], spans: Sequence[NDArray[np.int64]]
    ) -> Tensor:
        """Return a logit for each span of each turn. `states` has the turns' pieces in order."""
        rows = []
        offset = 0
        for turn, own in zip(turns, spans, strict=True):
            first, stop = (offset + np.array(turn.bounds)[own]).T
            # The next turn's header would be the future, so this turn's marks the end.
            after = np.where(stop < offset + len(turn.pieces), stop, offset)
            rows.append(np.stack([first - 1, first, stop - 1, after, own[:, 1] - own[:, 0] - 1]))
            offset += len(turn.pieces)
        *pieces, widths = torch.from_numpy(np.concatenate(rows, axis=1)).to(states.device)
        hidden = self.widths(widths)  # [spans, size]
        for projected, at in zip(self.ends(states).chunk(4, dim=1), pieces, strict=True):
            hidden = hidden + projected.index_select(0, at)
        logits: Tensor = self.score(hidden)[:, 0].float()
        return logits + _PRIOR
