"""What the span model is trained on, and its three losses."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import embedding, logsigmoid, pad

from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.span.candidates import Candidates, join, prune, remembered
from corefbench.baselines.span.network import Ranking, SpanNetwork
from corefbench.baselines.span.settings import SpanSettings
from corefbench.baselines.span.windows import DialogueReader, Part, PieceSpan, Window
from corefbench.baselines.training.batches import equal_runs
from corefbench.schema import Dialogue


@dataclass(frozen=True)
class Run:
    """Windows of one dialogue, in order: segments of a document, or one for each turn to learn."""

    windows: Sequence[Window]
    entities: dict[PieceSpan, int]
    """The dialogue's gold mentions in order, with their entities numbered from 1."""
    earlier: Sequence[Window] = ()
    """Windows that hold the mentions which decoding would remember at the first turn to learn."""


Batch: TypeAlias = Sequence[Run]


def epoch_batches(
    dialogues: Sequence[Dialogue], pieces: WordPieces, settings: SpanSettings, rng: random.Random
) -> list[Batch]:
    # Without a memory a turn needs no other, so a batch can mix the turns of many dialogues.
    is_mixed = settings.online_training and not settings.memory
    size, runs = settings.windows_per_batch, []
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
            for run in equal_runs(windows, 1 if is_mixed else size):
                left = parts[: run[0].parts[0].number]
                runs.append(Run(run, entities, _memory(reader, left, entities, settings)))
        else:
            # Segments break elsewhere from epoch to epoch, as online windows start anywhere.
            windows = reader.segments(parts, first_share=rng.uniform(0.4, 1))
            runs += [Run(run, entities) for run in equal_runs(windows, size)]
    rng.shuffle(runs)
    return [*equal_runs(runs, size if is_mixed else 1)]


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
class _Examples:
    """The candidates of a batch, laid end to end: those of a document, or of each turn."""

    candidates: Candidates
    entities: list[int]
    """For each candidate. It is 0 for one that is no mention."""
    example: list[int]
    """For each candidate."""
    new: list[int]
    """The candidates that are to be linked."""
    gold_scores: Tensor
    """The mention scores of the gold spans among the new text, pruned away or not."""


class SpanModel(SpanNetwork):
    def forward(self, batch: Batch) -> Tensor:
        """Return the batch's loss (equation 5). Each term is a sum, not a mean."""
        is_online = self.settings.online_training
        examples = self._turn_examples(batch) if is_online else self._document_example(batch[0])
        entities, example, new = map(
            self.integers, (examples.entities, examples.example, examples.new)
        )
        together = example[:, None] == example  # [candidates, candidates]
        ranking = self.rank(
            examples.candidates, new, () if is_online else batch[0].windows, together
        )
        others = [index for index in examples.new if not examples.entities[index]]
        positive, negative = examples.gold_scores, examples.candidates.scores[self.integers(others)]
        if self.settings.negative_sampling:
            negative = _sample(negative, len(positive))
        return (
            _coreference_loss(ranking, entities, new)
            + self.settings.mention_weight * _binary_loss(positive, negative)
            + self.settings.speaker_weight * self._speaker_loss(examples.candidates, new, together)
        )

    def _document_example(self, run: Run) -> _Examples:
        hidden = self.encode(run.windows)
        gold = self.embed(run.windows, hidden, [_gold(run, window) for window in run.windows])
        found = self.propose(run.windows, hidden)
        entities = [run.entities.get(span, 0) for span in found.spans]
        return _Examples(found, entities, [0] * len(found), [*range(len(found))], gold.scores)

    def _turn_examples(self, batch: Batch) -> _Examples:
        """The history is gold, and only the latest turn's candidates are new.

        All spans get their vectors in one go, since a GPU would idle over one turn at a time.
        """
        turns = [(run, window) for run in batch for window in run.windows]
        windows = [window for _, window in turns]
        gold = [_gold(*turn) for turn in turns]
        spans = [own + self.spans_of(w.parts[-1:]) for own, w in zip(gold, windows, strict=True)]
        pool = self.embed(windows, self.encode(windows), spans)
        bounds, known = pairwise(accumulate(map(len, spans), initial=0)), range(0)
        if earlier := batch[0].earlier:  # The encoder reads them without learning from them.
            with torch.no_grad():
                hidden = self.encode(earlier)
            before = self.embed(earlier, hidden, [_gold(batch[0], window) for window in earlier])
            pool, known = join([pool, before]), range(len(pool), len(pool) + len(before))

        scores, history = pool.scores.tolist(), [*known]
        chosen: list[int] = []
        new: list[int] = []
        entities, example, positive = [], [], []
        for (run, window), own, (start, stop) in zip(turns, gold, bounds, strict=True):
            kept = remembered([pool.spans[i] for i in history], window, self.settings.memory)
            history = [*history[kept.start : kept.stop], *range(start, first := start + len(own))]
            past = [i for i in history if pool.spans[i].part < window.parts[-1].number]
            best = prune(pool.spans[first:stop], scores[first:stop], self.room(window.parts[-1:]))
            indices = past + [first + i for i in best]
            new += range(len(chosen) + len(past), len(chosen) + len(indices))
            example += [start] * len(indices)
            entities += [run.entities.get(pool.spans[i], 0) for i in indices]
            positive += history[len(past) :]
            chosen += indices
        gold_scores = pool.scores[self.integers(positive)]
        return _Examples(pool.take(chosen), entities, example, new, gold_scores)

    def _speaker_loss(self, candidates: Candidates, new: Tensor, together: Tensor) -> Tensor:
        """Equation 4, on a balanced sample of pairs of a new candidate and an earlier one."""
        vectors = candidates.vectors
        if self.speaker_scorer is None:
            return torch.zeros((), device=vectors.device)
        rows, earlier = together.tril(-1)[new].nonzero().unbind(1)
        pairs = torch.stack([new[rows], earlier], 1)  # [pairs, 2]
        speakers = self.integers([span.speaker for span in candidates.spans])[pairs]
        alike = speakers[:, 0] == speakers[:, 1]
        same, other = pairs[alike], pairs[~alike]
        # Pairs grow quadratically, and would drown the other losses if all were used.
        count = min(len(same), len(other), len(new))
        drawn = torch.cat([_sample(same, count), _sample(other, count)])
        x, y = embedding(drawn, vectors).unbind(1)
        scores = self.speaker_scorer(torch.cat([x, y, x * y, x - y], 1)).squeeze(1).float()
        return _binary_loss(scores[:count], scores[count:])


def _gold(run: Run, window: Window) -> list[PieceSpan]:
    return [span for span in run.entities if span.part in window.offsets]


def _coreference_loss(ranking: Ranking, entities: Tensor, new: Tensor) -> Tensor:
    """The negative log-likelihood of any right antecedent, or of none if none is on offer."""
    own = entities[new, None]
    right = (entities[ranking.antecedents] == own) & (own > 0) & ranking.scores.isfinite()
    right = torch.cat([~right.any(1, keepdim=True), right], 1)
    scores = pad(ranking.scores, (1, 0))  # [new, 1 + k]
    return (scores.logsumexp(1) - scores.masked_fill(~right, -torch.inf).logsumexp(1)).sum()


def _binary_loss(positive: Tensor, negative: Tensor) -> Tensor:
    return -logsigmoid(positive).sum() - logsigmoid(-negative).sum()


def _sample(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randperm(len(rows), device="cpu")[:count].to(rows.device)]
