"""Scoring the entities that a mention may join."""

from torch import Tensor, nn, stack

from corefbench.baselines.stream.inputs import table_size

MEANINGS = 2
"""After its learnt part, a mention's vector has this many of the encoder's, each of length 1."""
_PLURAL_PRIOR = -4.0


class _FeatureTable(nn.Module):
    def __init__(self, name: str, size: int, dropout: float) -> None:
        super().__init__()
        self._dropout = dropout
        self.table = nn.Embedding(table_size(name), size)
        nn.init.normal_(self.table.weight, std=0.03)

    def forward(self, entries: Tensor) -> Tensor:
        weight, kept = self.table.weight, None
        if self.training and self._dropout:
            kept = nn.functional.dropout(weight.new_ones(entries.shape), self._dropout)
        return nn.functional.embedding_bag(entries, weight, mode="sum", per_sample_weights=kept)


class Linker(nn.Module):
    """Compares a mention with each remembered occurrence, then weighs each entity as a whole."""

    def __init__(self, size: int, dropout: float, feature_dropout: float) -> None:
        super().__init__()
        self.mention_features = _FeatureTable("mention", size, feature_dropout)
        self.entity_features = _FeatureTable("entity", size, feature_dropout)
        self.pair_features = _FeatureTable("pair", size, feature_dropout)
        self.anaphor = nn.Linear(size, 3 * size)
        self.antecedent = nn.Linear(size, 2 * size)
        self.product = nn.Linear(size, size)
        self.similarity = nn.Linear(MEANINGS, size, bias=False)
        self.pooled = nn.Linear(size, size)
        self.score_new = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(size, 2))
        self.score = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(size, 2))

    def forward(self, vectors: Tensor, earlier: Tensor, *tables: Tensor) -> tuple[Tensor, Tensor]:
        """Score a new entity for each mention, and each candidate. `tables` are `LinkTables`.

        A score comes with a logit: that the mention has several entities, or that this is one.
        """
        mention_features, entity_features, pair_features, owners, columns = tables
        asker, candidate, antecedent = columns
        size = self.product.weight.shape[0]
        query, for_pair, for_entity = self.anaphor(vectors[:, :size]).chunk(3, dim=1)
        context = for_entity + self.mention_features(mention_features)
        projected = self.antecedent(earlier[:, :size]).index_select(0, antecedent)
        key, for_antecedent = projected.chunk(2, dim=1)
        meanings = zip(*(v[:, size:].chunk(MEANINGS, 1) for v in (vectors, earlier)), strict=True)
        cosines = stack([(own @ theirs.T)[asker, antecedent] for own, theirs in meanings], dim=1)
        pairs = (  # [pairs, size]
            self.pair_features(pair_features)
            + for_pair.index_select(0, asker)
            + for_antecedent
            + self.product(query.index_select(0, asker) * key)
            + self.similarity(cosines)
        ).relu()
        pooled = pairs.new_zeros(owners.shape[0], size)  # [candidates, size]
        pooled = pooled.scatter_reduce(0, candidate[:, None].expand_as(pairs), pairs, "amax")
        hidden = (
            self.entity_features(entity_features)
            + self.pooled(pooled)
            + context.index_select(0, owners)
        )
        prior = vectors.new_tensor([0, _PLURAL_PRIOR])
        return self.score_new(context).float() + prior, self.score(hidden).float() + prior
