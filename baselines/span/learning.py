"""What the span model is trained on, and its three losses."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding, logsigmoid, pad

from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.span.candidates import Candidates, join, with_memory
from corefbench.baselines.span.network import Ranking, SpanNetwork
from corefbench.baselines.span.settings import SpanSettings
from corefbench.baselines.span.windows import DialogueReader, Part, PieceSpan, Window
from corefbench.baselines.training.batches import equal_runs
from corefbench.schema import Dialogue


@dataclass(frozen=True)
class Batch:
    """Windows of one dialogue, in order: segments of a document, or one for each turn to learn."""

    windows: Sequence[Window]
    entities: dict[PieceSpan, int]
    """The dialogue's gold mentions in order, with their entities numbered from 1."""
    earlier: Sequence[Window] = ()
    """Windows that hold the mentions which decoding would remember at the first turn to learn."""


def epoch_batches(
    dialogues: Sequence[Dialogue], pieces: WordPieces, settings: SpanSettings, rng: random.Random
) -> list[Batch]:
    batches = []
    for dialogue in dialogues:
        reader = DialogueReader(pieces, settings)
        parts = []
        numbers: dict[str, int] = {}
        entities = {}
        for turn in dialogue.turns:
            for part in reader.read(turn):
                parts.append(part)
                for mention in turn.singular_mentions:
                    if mention.start in part.tokens:
                        number = numbers.setdefault(mention.entities[0], len(numbers) + 1)
                        entities[part.span(mention.start, mention.end)] = number
        entities = dict(sorted(entities.items()))
        if settings.online_training and parts:
            stride = min(settings.turn_stride, len(parts))
            latest = range(rng.randrange(stride), len(parts), stride)
            windows = [reader.latest_window(parts[: index + 1]) for index in latest]
            for run in equal_runs(windows, settings.windows_per_batch):
                left = parts[: run[0].parts[0].number]
                batches.append(Batch(run, entities, _memory(reader, left, entities, settings)))
        else:
            # Segments break elsewhere from epoch to epoch, as online windows start anywhere.
            windows = reader.segments(parts, first_share=rng.uniform(0.4, 1))
            batches += [
                Batch(run, entities) for run in equal_runs(windows, settings.windows_per_batch)
            ]
    rng.shuffle(batches)
    return batches


def _memory(
    reader: DialogueReader,
    parts: Sequence[Part],
    mentions: Iterable[PieceSpan],
    settings: SpanSettings,
) -> list[Window]:
    """Cover the last `settings.memory` mentions of these parts with windows that do not overlap."""
    unread = [span.part for span in mentions if span.part < len(parts)][::-1][: settings.memory]
    windows: list[Window] = []
    while unread:
        windows.append(reader.latest_window(parts[: unread[0] + 1]))
        unread = [part for part in unread if part not in windows[-1].offsets]
    return windows[::-1]


@dataclass(frozen=True)
class _Example:
    candidates: Candidates
    first_new: int
    gold_scores: Tensor
    """The mention scores of the gold spans among the new text, pruned away or not."""


class SpanModel(SpanNetwork):
    def forward(self, batch: Batch) -> Tensor:
        """Return the batch's loss (equation 5). Each term is a sum, not a mean."""
        hidden = self.encode(batch.windows)
        read = self._turn_examples if self.settings.online_training else self._document_examples
        segments = () if self.settings.online_training else batch.windows
        losses, gold_scores, other_scores = [], [], []
        for example in read(batch, hidden):
            candidates, first_new = example.candidates, example.first_new
            entities = self.integers([batch.entities.get(span, 0) for span in candidates.spans])
            ranking = self.rank(candidates, first_new, segments)
            losses.append(_coreference_loss(ranking, entities))
            losses.append(self.settings.speaker_weight * self._speaker_loss(example))
            gold_scores.append(example.gold_scores)
            other_scores.append(candidates.scores[first_new:][entities[first_new:] == 0])
        positive, negative = torch.cat(gold_scores), torch.cat(other_scores)
        if self.settings.negative_sampling:
            negative = _sample(negative, len(positive))
        losses.append(self.settings.mention_weight * _binary_loss(positive, negative))
        return torch.stack(losses).sum()

    def _document_examples(self, batch: Batch, hidden: list[Tensor]) -> Iterator[_Example]:
        gold = [self._gold(batch, *pair) for pair in zip(batch.windows, hidden, strict=True)]
        yield _Example(self.propose(batch.windows, hidden, latest_only=False), 0, join(gold).scores)

    def _turn_examples(self, batch: Batch, hidden: list[Tensor]) -> Iterator[_Example]:
        """The history is gold, and only the latest turn's candidates are new."""
        known = self._remembered(batch)
        for window, rows in zip(batch.windows, hidden, strict=True):
            known = with_memory(
                self._gold(batch, window, rows), known, window, self.settings.memory
            )
            earlier = sum(span.part < window.parts[-1].number for span in known.spans)
            new = self.propose([window], [rows], latest_only=True)
            yield _Example(join([known.take(range(earlier)), new]), earlier, known.scores[earlier:])

    def _remembered(self, batch: Batch) -> Candidates | None:
        """The gold mentions before the run, which the encoder reads without learning from them."""
        if not batch.earlier:
            return None
        with torch.no_grad():
            hidden = self.encode(batch.earlier)
        return join([self._gold(batch, *pair) for pair in zip(batch.earlier, hidden, strict=True)])

    def _gold(self, batch: Batch, window: Window, hidden: Tensor) -> Candidates:
        return self.embed(window, hidden, [s for s in batch.entities if s.part in window.offsets])

    def _speaker_loss(self, example: _Example) -> Tensor:
        """Equation 4, on a balanced sample of pairs of a new candidate and an earlier one."""
        spans, vectors = example.candidates.spans, example.candidates.vectors
        if self.speaker_scorer is None:
            return torch.zeros((), device=vectors.device)
        pairs = torch.tril_indices(len(spans), len(spans), -1, device=vectors.device).T
        pairs = pairs[pairs[:, 0] >= example.first_new]  # [pairs, 2]
        speakers = self.integers([span.speaker for span in spans])[pairs]
        alike = speakers[:, 0] == speakers[:, 1]
        same, other = pairs[alike], pairs[~alike]
        # Pairs grow quadratically, and would drown the other losses if all were used.
        count = min(len(same), len(other), len(spans) - example.first_new)
        x, y = embedding(torch.cat([_sample(same, count), _sample(other, count)]), vectors).unbind(
            1
        )
        scores = self.speaker_scorer(torch.cat([x, y, x * y, x - y], 1)).squeeze(1).float()
        return _binary_loss(scores[:count], scores[count:])


def _coreference_loss(ranking: Ranking, entities: Tensor) -> Tensor:
    """The negative log-likelihood of any right antecedent, or of none if none is on offer."""
    new = entities[len(entities) - len(ranking.scores) :, None]
    right = (entities[ranking.antecedents] == new) & (new > 0) & ranking.scores.isfinite()
    right = torch.cat([~right.any(1, keepdim=True), right], 1)
    scores = pad(ranking.scores, (1, 0))  # [new, 1 + k]
    return (scores.logsumexp(1) - scores.masked_fill(~right, -torch.inf).logsumexp(1)).sum()


def _binary_loss(positive: Tensor, negative: Tensor) -> Tensor:
    return -logsigmoid(positive).sum() - logsigmoid(-negative).sum()


def _sample(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randperm(len(rows), device="cpu")[:count].to(rows.device)]
