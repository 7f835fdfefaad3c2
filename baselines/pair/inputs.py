"""Mentions and pairs of them as tensors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import pad

from corefbench.baselines.pair.context import VECTORS_PER_MENTION, ContextEncoder
from corefbench.baselines.pair.features import Candidate, Features, FeatureSet, Words, candidates
from corefbench.baselines.pair.vectors import WordVectors
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import GivenMention


class Inputs(NamedTuple):
    vectors: Tensor
    """[distinct vectors, size]"""
    words: Tensor
    """[mentions, word features]: rows of `vectors`."""
    mention_features: Tensor
    heads: Tensor
    """[mentions]: the position of the head of each one's phrase."""
    pairs: Tensor
    """[pairs, 2]: the earlier and the later mention."""
    pair_features: Tensor

    def select(self, pairs: Tensor) -> Self:
        return self._replace(pairs=self.pairs[pairs], pair_features=self.pair_features[pairs])

    def after(self, earlier: Self | None) -> Self:
        """Put the pairs of the same dialogue's earlier turns in front."""
        if earlier is None:
            return self
        return self._replace(
            pairs=torch.cat([earlier.pairs, self.pairs]),
            pair_features=torch.cat([earlier.pair_features, self.pair_features]),
        )


class Sizes(NamedTuple):
    vector: int
    words: int
    mention_features: int
    pair_features: int

    @classmethod
    def of(cls, features: FeatureSet, vectors: WordVectors, context: ContextEncoder | None) -> Self:
        """Measure the inputs of one made-up pair."""
        given = [GivenMention(0, 1), GivenMention(1, 2)]
        mentions = candidates(replace(make_utterance("a b", [], turn=0), mentions=given))
        read = None if context is None else torch.zeros(2, VECTORS_PER_MENTION, context.size)
        probe = encode(mentions, [(0, 1)], features, vectors, read)
        tables = probe.vectors, probe.words, probe.mention_features, probe.pair_features
        return cls(*(table.shape[1] for table in tables))


def all_pairs(start: int, stop: int, *, new_from: int = 0) -> Iterator[tuple[int, int]]:
    """The pairs among the mentions `[start, stop)` whose later one is at least `new_from`."""
    for later in range(max(start, new_from), stop):
        for earlier in range(start, later):
            yield earlier, later


def encode(
    mentions: Sequence[Candidate],
    pairs: Sequence[tuple[int, int]],
    features: FeatureSet,
    vectors: WordVectors,
    context: Tensor | None = None,
) -> Inputs:
    """`mentions` may be those of several dialogues, one after another.

    `context` is `[mentions, vectors, size]`, and adds so many word features.
    """
    bags: dict[Words, int] = {}
    words = [
        [bags.setdefault(bag, len(bags)) for bag in features.words(m).values()] for m in mentions
    ]
    table, rows = vectors.means(list(bags)), torch.tensor(words)
    if context is not None:
        added = context.flatten(0, 1)
        rows = torch.cat([rows, len(table) + torch.arange(len(added)).view(len(rows), -1)], 1)
        # The table of an encoder such as ALBERT is narrower than its layers.
        size = max(table.shape[1], added.shape[1])
        table = torch.cat([pad(part, (0, size - part.shape[1])) for part in (table, added)])
    return Inputs(
        vectors=table,
        words=rows,
        mention_features=_floats([features.mention(mention) for mention in mentions]),
        heads=torch.tensor([index + mention.to_head for index, mention in enumerate(mentions)]),
        pairs=torch.from_numpy(np.array(pairs, dtype=np.int64)),
        pair_features=_floats([features.pair(mentions, *pair) for pair in pairs]),
    )


def _floats(rows: Sequence[Features]) -> Tensor:
    flat = [[x for v in row.values() for x in (v if isinstance(v, tuple) else [v])] for row in rows]
    return torch.from_numpy(np.array(flat, dtype=np.float32))
