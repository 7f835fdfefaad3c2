"""Scoring the spans of a turn."""

from torch import Tensor, nn

from corefbench.baselines.stream.inputs import CASES
from corefbench.baselines.stream.settings import SCHEMES, WIDEST

_PRIOR = -3.0  # Few spans are mentions. Starting from that keeps the first steps cheap.
_CASE_SCALE = 3  # Lets these few weights, which start at 0, keep pace with the others.


def normalised(rows: Tensor) -> Tensor:
    """Like `layer_norm`, which could not be exported for rows of any length."""
    centred = rows - rows.mean(1, keepdim=True)
    return centred * ((centred * centred).mean(1, keepdim=True) + 1e-5).rsqrt()


class Detector(nn.Module):
    """Scores a span from its width, the pieces at and just outside its ends, and those inside."""

    def __init__(self, input_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.ends = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_size, 4 * size))
        self.words = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_size, 4 * size, bias=False))
        self.cases = nn.Embedding(CASES, 4 * size)
        self.widths = nn.Embedding(WIDEST, size)
        self.wholes = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(input_size, 3 * size, bias=False)
        )
        self.schemes = nn.Embedding(len(SCHEMES), size)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(size, 1))
        for part in [self.words, self.cases, self.widths, self.schemes]:
            nn.init.zeros_(*part.parameters())

    def forward(self, states: Tensor, words: Tensor, pieces: Tensor, spans: Tensor) -> Tensor:
        """Return a logit for each column of a `span_table`. `pieces` is a `piece_table`.

        `states` and `words` have the turns' pieces in order, in context and out of it.
        """
        (_, cases, schemes), (*places, widths) = pieces, spans
        ends = self.ends(states) + self.words(normalised(words)) + _CASE_SCALE * self.cases(cases)
        before, *others = ends.chunk(4, dim=1)
        before = before + _CASE_SCALE * self.schemes(schemes)
        hidden = self.widths.weight.index_select(0, widths)  # [spans, size]
        for projected, at in zip([before, *others], places, strict=True):
            hidden = hidden + projected.index_select(0, at)
        # Whether two ends belong together shows in their product, and in what lies between them.
        _, first, last, _ = places
        opening, closing, inner = self.wholes(states).float().chunk(3, dim=1)
        sums = inner.cumsum(0)
        inside = sums.index_select(0, last) - (sums - inner).index_select(0, first)
        hidden = hidden + inside * (1.0 + last - first).rsqrt()[:, None]
        hidden = hidden + opening.index_select(0, first) * closing.index_select(0, last)
        logits: Tensor = self.score(hidden)[:, 0].float()
        return logits + _PRIOR
