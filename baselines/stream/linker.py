"""Scoring the entities that a mention may join."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from corefbench.baselines.stream.features import FEATURE_COUNTS, VALUES, Features, Question
from corefbench.baselines.stream.markables import Kind
from corefbench.baselines.stream.memory import Occurrence

MEANINGS = 2
"""After its learnt part, a mention's vector has this many of the encoder's, each of length 1."""
_PLURAL_PRIOR = -4.0


class Scores(NamedTuple):
    """Both are [questions, choices], padded with -inf."""

    choices: Tensor
    members: Tensor
    """The logit that the mention has several entities, then that each candidate is among them."""


class _FeatureTable(nn.Module):
    """Sums two embeddings of each feature: a general one, and one for the mention's kind."""

    def __init__(self, features: int, size: int, dropout: float) -> None:
        super().__init__()
        self.features, self._dropout = features, dropout
        self.table = nn.Embedding((1 + len(Kind)) * features * VALUES, size)
        nn.init.normal_(self.table.weight, std=0.03)
        general, *specific = np.arange(0, len(self.table.weight), VALUES).reshape(-1, features)
        self._starts = np.array([[general, own] for own in specific])  # [kinds, 2, features]

    def forward(self, rows: Sequence[Features], kinds: NDArray[np.int64]) -> Tensor:
        weight = self.table.weight
        flat = chain.from_iterable(row.values() for row in rows)
        values = np.fromiter(flat, np.int64).reshape(len(rows), 1, self.features)
        entries = torch.from_numpy(self._starts[kinds] + values).flatten(1).to(weight.device)
        kept = None
        if self.training and self._dropout:
            kept = nn.functional.dropout(weight.new_ones(entries.shape), self._dropout)
        return nn.functional.embedding_bag(entries, weight, mode="sum", per_sample_weights=kept)


class Linker(nn.Module):
    """Compares a mention with each remembered occurrence, then weighs each entity as a whole."""

    def __init__(self, size: int, dropout: float, feature_dropout: float) -> None:
        super().__init__()
        self.mention_features = _FeatureTable(FEATURE_COUNTS["mention"], size, feature_dropout)
        self.entity_features = _FeatureTable(FEATURE_COUNTS["entity"], size, feature_dropout)
        self.pair_features = _FeatureTable(FEATURE_COUNTS["pair"], size, feature_dropout)
        self.anaphor = nn.Linear(size, 3 * size)
        self.antecedent = nn.Linear(size, 2 * size)
        self.product = nn.Linear(size, size)
        self.similarity = nn.Linear(MEANINGS, size, bias=False)
        self._size = size
        self.pooled = nn.Linear(size, size)
        self.score_new = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(size, 2))
        self.score = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(size, 2))

    def forward(self, questions: Sequence[Question]) -> Scores:
        vectors = torch.stack([question.vector for question in questions])
        kinds = np.array([question.markable.kind for question in questions])
        query, for_pair, for_entity = self.anaphor(vectors[:, : self._size]).chunk(3, dim=1)
        context = for_entity + self.mention_features([q.features for q in questions], kinds)
        new: Tensor = self.score_new(context).float()[:, None]
        counts = [len(question.candidates) for question in questions]
        if not any(counts):
            return Scores(new[..., 0], new[..., 1] + _PLURAL_PRIOR)

        # An occurrence is in many pairs, and is projected once.
        numbers: dict[Occurrence, int] = {}
        earlier: list[Tensor] = []
        pair_rows = []
        offset = -1
        for index, question in enumerate(questions):
            for choice, other, _ in question.pairs:
                if other not in numbers:
                    numbers[other] = len(earlier)
                    earlier.append(other.vector)
                pair_rows.append((index, offset + choice, numbers[other]))
            offset += counts[index]
        asker, candidate, antecedent = _columns(pair_rows, vectors.device)
        others = torch.stack(earlier)
        projected = self.antecedent(others[:, : self._size])
        key, for_antecedent = projected.index_select(0, antecedent).chunk(2, dim=1)
        own, theirs = (v[:, self._size :].unflatten(1, (MEANINGS, -1)) for v in (vectors, others))
        cosines = (own.transpose(0, 1) @ theirs.permute(1, 2, 0))[:, asker, antecedent].T
        pairs = (  # [pairs, size]
            self.pair_features(
                [pair[2] for q in questions for pair in q.pairs],
                kinds.repeat([len(q.pairs) for q in questions]),
            )
            + for_pair.index_select(0, asker)
            + for_antecedent
            + self.product(query.index_select(0, asker) * key)
            + self.similarity(cosines)
        ).relu()
        pooled = pairs.new_zeros(sum(counts), pairs.shape[1])  # [candidates, size]
        pooled = pooled.scatter_reduce(0, candidate[:, None].expand_as(pairs), pairs, "amax")

        places = [(index, at) for index, count in enumerate(counts) for at in range(count)]
        owner, column = _columns(places, vectors.device)
        rows = [row for question in questions for row in question.entity_features]
        hidden = (
            self.entity_features(rows, kinds.repeat(counts))
            + self.pooled(pooled)
            + context.index_select(0, owner)
        )
        old = new.new_full((len(questions), max(counts), 2), -torch.inf)
        old[owner, column] = self.score(hidden).float()
        choices, members = torch.cat([new, old], dim=1).unbind(2)
        return Scores(choices, members + _PLURAL_PRIOR)


def _columns(rows: Sequence[tuple[int, ...]], device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(rows).T.copy()).to(device)
