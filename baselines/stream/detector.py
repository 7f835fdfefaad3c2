"""Finding the mentions of a turn."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from corefbench.baselines.spans import NestedSpans
from corefbench.baselines.stream.reading import TurnInput
from corefbench.baselines.stream.settings import SCHEMES, WIDEST
from corefbench.schema import Span

_PRIOR = -3.0  # Few spans are mentions. Starting from that keeps the first steps cheap.
_CASES = 6
_CASE_SCALE = 3  # Lets these few weights, which start at 0, keep pace with the others.


def candidate_spans(turn: TurnInput, max_width: int) -> NDArray[np.int64]:
    """List the spans that lie within a sentence, as rows of `[start, end)`."""
    sentences = np.array([*turn.sentences, *[-1] * max_width])
    lasts = np.arange(len(turn.tokens))[:, None] + np.arange(max_width)
    starts, extra = np.nonzero(sentences[lasts] == sentences[lasts[:, :1]])
    return np.stack([starts, starts + extra + 1], axis=1)


def choose_spans(
    spans: NDArray[np.int64], logits: NDArray[np.float32], threshold: float
) -> dict[Span, float]:
    """Take the spans above the threshold, best first. They may nest but not cross."""
    above = np.flatnonzero(logits > threshold)
    order = above[np.argsort(-logits[above], kind="stable")]
    best_first = zip(spans[order].tolist(), logits[order].tolist(), strict=True)
    chosen = NestedSpans()
    return {(start, end): logit for (start, end), logit in best_first if chosen.add(start, end)}


def _cases(turn: TurnInput) -> list[int]:
    """Say for each piece how its token is capitalised, which an uncased encoder cannot see."""
    cases = [0] * turn.bounds[0]
    for index, token in enumerate(turn.tokens):
        if not token[:1].isupper():
            case = 1
        elif token == "I":
            case = 2
        elif index == 0 or turn.sentences[index] != turn.sentences[index - 1]:
            case = 3
        else:
            case = 4 if token.isupper() else 5
        cases += [case] * (turn.bounds[index + 1] - turn.bounds[index])
    return cases


class Detector(nn.Module):
    """Scores a span from its width, the pieces at and just outside its ends, and those inside."""

    def __init__(self, input_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.ends = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_size, 4 * size))
        self.words = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_size, 4 * size, bias=False))
        self.cases = nn.Embedding(_CASES, 4 * size)
        self.widths = nn.Embedding(WIDEST, size)
        self.wholes = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(input_size, 3 * size, bias=False)
        )
        self.schemes = nn.Embedding(len(SCHEMES), size)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(size, 1))
        for part in [self.words, self.cases, self.widths, self.schemes]:
            nn.init.zeros_(*part.parameters())

    def forward(
        self,
        states: Tensor,
        words: Tensor,
        turns: Sequence[TurnInput],
        spans: Sequence[NDArray[np.int64]],
    ) -> Tensor:
        """Return a logit for each span of each turn.

        `states` and `words` have the turns' pieces in order, in context and out of it.
        """
        rows = []
        offset = 0
        for turn, own in zip(turns, spans, strict=True):
            first, stop = (offset + np.array(turn.bounds)[own]).T
            # The next turn's header would be the future, so this turn's marks the end.
            after = np.where(stop < offset + len(turn.pieces), stop, offset)
            rows.append(np.stack([first - 1, first, stop - 1, after, own[:, 1] - own[:, 0] - 1]))
            offset += len(turn.pieces)
        *pieces, widths = torch.from_numpy(np.concatenate(rows, axis=1)).to(states.device)
        cases = torch.tensor([c for turn in turns for c in _cases(turn)], device=states.device)
        ends = self.ends(states) + self.words(words) + _CASE_SCALE * self.cases(cases)
        schemes = torch.tensor([t.scheme for t in turns for _ in t.pieces], device=states.device)
        ends = ends + nn.functional.pad(
            _CASE_SCALE * self.schemes(schemes), (0, ends.shape[1] * 3 // 4)
        )
        hidden = self.widths.weight.index_select(0, widths)  # [spans, size]
        for projected, at in zip(ends.chunk(4, dim=1), pieces, strict=True):
            hidden = hidden + projected.index_select(0, at)
        # Whether two ends belong together shows in their product, and in what lies between them.
        _, first, last, _ = pieces
        opening, closing, inner = self.wholes(states).float().chunk(3, dim=1)
        sums = inner.cumsum(0)
        inside = sums.index_select(0, last) - (sums - inner).index_select(0, first)
        hidden = hidden.addcmul(inside, (1.0 + last - first).rsqrt()[:, None])
        hidden = hidden.addcmul(opening.index_select(0, first), closing.index_select(0, last))
        logits: Tensor = self.score(hidden)[:, 0].float()
        return logits + _PRIOR
