"""The two networks, and ensembles of them. Each gives a logit for every pair of its inputs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corefbench.baselines.pair.inputs import Inputs, Sizes
from corefbench.baselines.pair.settings import PairSettings


class JoinedLinear(nn.Module):
    """A linear layer over some word vectors and some features, all concatenated.

    A few words fill most of a batch, so each distinct vector is multiplied only once.
    """

    def __init__(self, vector: int, words: int, features: int, outputs: int) -> None:
        super().__init__()
        whole = nn.Linear(vector * words + features, outputs)
        blocks = whole.weight.detach().split([vector] * words + [features], dim=1)
        self.weights = nn.ParameterList(block.contiguous() for block in blocks)
        self.bias = whole.bias

    def forward(self, vectors: Tensor, words: Tensor, features: Tensor) -> Tensor:
        *word_weights, feature_weights = self.weights
        total = functional.linear(features, feature_weights, self.bias)
        for rows, weights in zip(words.T, word_weights, strict=True):
            distinct, inverse = rows.unique(return_inverse=True)
            total = total + functional.linear(vectors[distinct], weights).index_select(0, inverse)
        return total


class PairNetwork(nn.Module):
    """Section 4.1.1: two hidden layers over both mentions and the features of their pair."""

    def __init__(self, sizes: Sizes, settings: PairSettings) -> None:
        super().__init__()
        features = 2 * sizes.mention_features + sizes.pair_features
        self.first = JoinedLinear(sizes.vector, 2 * sizes.words, features, settings.hidden)
        self.rest = nn.Sequential(
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.hidden, settings.second_hidden),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.second_hidden, 1, bias=False),
        )

    def forward(self, inputs: Inputs) -> Tensor:
        of_mentions = inputs.mention_features[inputs.pairs].flatten(1)
        features = torch.cat([of_mentions, inputs.pair_features], dim=1)
        hidden = self.first(inputs.vectors, inputs.words[inputs.pairs].flatten(1), features)
        logits: Tensor = self.rest(hidden)[:, 0]
        return logits

    def loss(self, inputs: Inputs, coreferent: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self(inputs), coreferent.float())


class PlusNetwork(nn.Module):
    """Ranks each mention's antecedents, and judges a pair by the chains that those choices make.

    Its inputs must hold all the pairs of their dialogues.
    """

    def __init__(self, sizes: Sizes, settings: PairSettings) -> None:
        super().__init__()
        hidden, second = settings.hidden, settings.second_hidden
        self.dropout = nn.Dropout(settings.dropout)
        self.words = JoinedLinear(sizes.vector, sizes.words, 2 * sizes.mention_features, hidden)
        self.roles = nn.Linear(hidden + 2 * sizes.mention_features, 4 * hidden)
        self.features = nn.Linear(sizes.pair_features + sizes.words, hidden)
        self.second = nn.Linear(hidden, second)
        self.antecedent = nn.Linear(second, 1)
        self.verdict = nn.Sequential(nn.Linear(second + 8, second), nn.ReLU(), nn.Linear(second, 1))

    def forward(self, inputs: Inputs) -> Tensor:
        return self._judge(inputs)[0]

    def loss(self, inputs: Inputs, coreferent: Tensor) -> Tensor:
        logits, choices = self._judge(inputs)
        earlier, later = inputs.pairs.T
        right = torch.zeros_like(choices, dtype=torch.bool)
        right[later, earlier] = coreferent
        right |= torch.diag(~right.any(dim=1))
        ranking = -choices.masked_fill(~right, -torch.inf).logsumexp(dim=1).sum()
        pairwise = functional.binary_cross_entropy_with_logits(
            logits, coreferent.float(), reduction="sum"
        )
        return (ranking + pairwise / 2) / len(choices)

    def _judge(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Also return the log-probability of each antecedent: [mentions, mentions].

        A mention that chooses itself starts an entity.
        """
        earlier, later = inputs.pairs.T
        hidden = self._pair_states(inputs)
        scores = torch.full((len(inputs.heads),) * 2, -torch.inf).fill_diagonal_(0)
        choices = scores.index_put((later, earlier), self.antecedent(hidden)[:, 0]).log_softmax(1)
        same = chain_probabilities(choices.detach().exp())
        ends = [
            (a, b) for a in (earlier, inputs.heads[earlier]) for b in (later, inputs.heads[later])
        ]
        chains = torch.stack([same[a, b] for a, b in ends], dim=1)
        evidence = torch.cat([hidden, 2 * chains, chains.logit(eps=1e-3) / 3], dim=1)
        return self.verdict(evidence)[:, 0], choices

    def _pair_states(self, inputs: Inputs) -> Tensor:
        earlier, later = inputs.pairs.T
        # Of unit length, so that the settings suit any source of vectors.
        vectors = functional.normalize(inputs.vectors)
        features = torch.cat([inputs.mention_features, inputs.mention_features[inputs.heads]], 1)
        mentions = self.words(self.dropout(4 * vectors), inputs.words, features).relu()
        roles = self.roles(torch.cat([self.dropout(mentions), features], dim=1))
        as_earlier, as_later = roles.chunk(2, dim=1)
        one, one_gate = as_earlier.index_select(0, earlier).chunk(2, dim=1)
        other, other_gate = as_later.index_select(0, later).chunk(2, dim=1)

        words = vectors[inputs.words.T]  # [word features, mentions, size]
        cosines = (words @ words.mT)[:, earlier, later].T
        joint = self.features(torch.cat([inputs.pair_features, cosines], dim=1))
        hidden: Tensor = self.second((joint + one + other + one_gate * other_gate).relu()).relu()
        return hidden


class Ensemble(nn.Module):
    """Averages the logits of networks that each learn from a loss of their own."""

    def __init__(self, members: Sequence[PairNetwork | PlusNetwork]) -> None:
        super().__init__()
        self.members = members
        self.parts = nn.ModuleList(members)  # Registers them, but forgets their types.

    def forward(self, inputs: Inputs) -> Tensor:
        return torch.stack([member(inputs) for member in self.members]).mean(0)

    def loss(self, inputs: Inputs, coreferent: Tensor) -> Tensor:
        return torch.stack([member.loss(inputs, coreferent) for member in self.members]).mean()


def chain_probabilities(choices: Tensor) -> Tensor:
    """The chance that two mentions end up in one entity, if each draws an antecedent on its own."""
    drawn = choices.numpy()
    same = np.eye(len(drawn), dtype=np.float32)
    for later in range(1, len(drawn)):
        same[later, :later] = same[:later, later] = drawn[later, :later] @ same[:later, :later]
    return torch.from_numpy(same)
