"""Coarse-to-fine span ranking (Lee et al., 2018), with the paper's additions."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, scaled_dot_product_attention

from corefbench.baselines.span.candidates import Candidates, prune
from corefbench.baselines.span.settings import SpanSettings
from corefbench.baselines.span.windows import DialogueReader, Part, PieceSpan, Window
from corefbench.baselines.training.batches import similar_lengths
from corefbench.baselines.training.encoders import BERT_TYPES, Encoder
from corefbench.baselines.training.frozen_layers import SplitEncoder

_FEATURE_SIZE = 20
_WIDTHS = 30
_BUCKET_STARTS = (1, 2, 3, 4, 5, 8, 16, 32, 64)
_BUCKETS = len(_BUCKET_STARTS) + 1
_SEGMENT_DISTANCES = 3
_SHARPNESS = 4


class Ranking(NamedTuple):
    """For each new candidate, its likeliest antecedents. Having none scores 0."""

    antecedents: Tensor  # [new, k], indices of candidates
    scores: Tensor  # [new, k], -inf where fewer than k candidates come before


class SpanNetwork(nn.Module):
    def __init__(self, encoder: Encoder, settings: SpanSettings) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder.network
        self.pieces = encoder.pieces
        self._split = None
        can_split = encoder.network.config.model_type in BERT_TYPES
        if settings.split_encoder and settings.frozen_layers and can_split:
            self._split = SplitEncoder(
                encoder.network, settings.frozen_layers, settings.cache_megabytes
            )
        piece_size = encoder.network.config.hidden_size
        full_size = 3 * piece_size + _FEATURE_SIZE
        size = settings.span_size or full_size

        self.dropout = nn.Dropout(settings.dropout)
        self.piece_weight = nn.Linear(piece_size, 1)
        self.width = Feature(_WIDTHS, settings)
        self.projection: nn.Module = nn.Identity()
        if settings.span_size:
            self.projection = nn.Sequential(nn.Linear(full_size, size), nn.LayerNorm(size))
        self.mention_scorer = nn.Sequential(
            nn.Linear(size, settings.hidden_size),
            nn.ReLU(),
            self.dropout,
            nn.Linear(settings.hidden_size, 1),
        )
        self.width_prior = _zero_embedding(_WIDTHS, 1)
        self.bilinear = nn.Linear(size, size, bias=False)
        nn.init.zeros_(self.bilinear.weight)
        self.distance_prior = _zero_embedding(_BUCKETS, 1)
        self.pair_scorer = PairScorer(size, settings)
        # A speaker token is the embedding of its number plus a vector of its own, at first zero.
        # So the tokens differ from the start, and a warm-started encoder meets nothing strange.
        self.speaker_tokens = None
        if settings.online_training:
            count = settings.speaker_tokens + 1
            words = cast(nn.Embedding, self.encoder.get_input_embeddings())
            self.speaker_tokens = _zero_embedding(count, words.embedding_dim, padding_idx=0)
        self.speaker_scorer = nn.Linear(4 * size, 1) if settings.speaker_weight else None
        self.self_attention = SpanAttention(size) if settings.self_attention else None

    def new_reader(self) -> DialogueReader:
        return DialogueReader(self.pieces, self.settings)

    def integers(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.width.weight.device)

    def encode(self, windows: Sequence[Window]) -> list[Tensor]:
        """Return `[pieces, piece size]` for each window, from padded batches of like length."""
        encoded = {}
        for group in similar_lengths([len(window.pieces) for window in windows]):
            hidden = self._encode_batch([windows[index] for index in group])
            for index, rows in zip(group, hidden.unbind(), strict=True):
                encoded[index] = rows[: len(windows[index].pieces)]
        return [encoded[index] for index in range(len(windows))]

    def _encode_batch(self, windows: Sequence[Window]) -> Tensor:
        pieces = self._padded([window.pieces for window in windows], self.pieces.pad)
        mask = self._padded([[1] * len(window.pieces) for window in windows], 0)
        states: Tensor
        if self._split is None:
            states = self.encoder.get_input_embeddings()(pieces)
        elif self.training:
            states = self._split.cached_lower([window.pieces for window in windows])
        else:
            states = self._split.lower(pieces, mask)
        if self.speaker_tokens is not None:
            numbers = self._padded([window.speaker_tokens for window in windows], 0)
            states = states + self.speaker_tokens(numbers)
        if self._split is not None:
            return self._split.upper(states, mask)
        hidden: Tensor = self.encoder(inputs_embeds=states, attention_mask=mask).last_hidden_state
        return hidden

    def _padded(self, rows: list[list[int]], filler: int) -> Tensor:
        length = max(map(len, rows))
        return self.integers([row + [filler] * (length - len(row)) for row in rows])

    def embed(
        self, windows: Sequence[Window], hidden: Sequence[Tensor], spans: Sequence[list[PieceSpan]]
    ) -> Candidates:
        """Give the spans of each window their vectors and mention scores, all at once."""
        bases = accumulate((len(window.pieces) for window in windows), initial=0)
        rows = [
            (base + window.offsets[s.part] + s.first, s.last - s.first, s.end - s.start - 1)
            for base, window, own in zip(bases, windows, spans, strict=False)
            for s in own
        ]
        first, reach, width = self.integers(rows).reshape(-1, 3).unbind(1)
        states, width = torch.cat([*hidden]).float(), width.clamp(max=_WIDTHS - 1)
        steps = torch.arange(max((row[1] for row in rows), default=0) + 1, device=states.device)
        pieces = first[:, None] + steps.minimum(reach[:, None])  # [spans, longest]
        weights = embedding(pieces, self.piece_weight(states).float()).squeeze(2)
        weights = weights.masked_fill(steps > reach[:, None], -torch.inf).softmax(1)
        inside = embedding_bag(pieces, states, mode="sum", per_sample_weights=weights)
        ends = [embedding(first, states), embedding(first + reach, states)]
        vectors = self.projection(torch.cat([*ends, inside, self.width(width)], 1))
        scores = self.mention_scorer(vectors).float() + self.width_prior(width)
        return Candidates([*chain(*spans)], vectors, scores.squeeze(1))

    def propose(
        self, windows: Sequence[Window], hidden: Sequence[Tensor], first_part: int = 0
    ) -> Candidates:
        """Return the likeliest mentions of one dialogue's windows, from that part on."""
        parts = [[part for part in w.parts if part.number >= first_part] for w in windows]
        found = self.embed(windows, hidden, [*map(self.spans_of, parts)])
        return found.take(prune(found.spans, found.scores.tolist(), self.room([*chain(*parts)])))

    def spans_of(self, parts: Sequence[Part]) -> list[PieceSpan]:
        return [span for part in parts for span in part.spans(self.settings.max_width)]

    def room(self, parts: Sequence[Part]) -> int:
        """How many of their spans become candidates."""
        return int(self.settings.keep_ratio * sum(len(part.pieces) for part in parts)) + 1

    def rank(
        self,
        candidates: Candidates,
        new: Tensor,
        windows: Sequence[Window] = (),
        together: Tensor | None = None,
    ) -> Ranking:
        """Score antecedents for the candidates with the indices `new`.

        Pass `windows` if the candidates are from several segments of a document. If they are of
        several examples, `together` tells for each pair whether it is of one.
        """
        vectors, mention_scores = candidates.vectors, candidates.scores
        distance = new[:, None] - torch.arange(len(candidates), device=new.device)
        allowed = distance > 0 if together is None else (distance > 0) & together[new]
        dropped = self.dropout(vectors)
        coarse = (  # [new, candidates]
            mention_scores[new, None]
            + mention_scores
            + (self.bilinear(embedding(new, dropped)) @ dropped.T).float()
            + self.distance_prior(_bucket(distance)).squeeze(2)
        ).masked_fill(~allowed, -torch.inf)
        coarse, antecedents = coarse.topk(min(self.settings.antecedents, len(candidates)))

        pairs = new[:, None], antecedents
        features = self.pair_scorer.embed_features(candidates.spans, *pairs, windows)
        attention = self.self_attention
        attended = vectors if attention is None else attention(vectors, together)
        fine = self.pair_scorer(attended, *pairs, features)
        if attention is not None and self.settings.unattended_score:
            fine = (self.pair_scorer(vectors, *pairs, features) + fine) / 2
        return Ranking(antecedents, coarse + fine)


class Feature(nn.Embedding):
    def __init__(self, values: int, settings: SpanSettings, padding_idx: int | None = None) -> None:
        super().__init__(values, _FEATURE_SIZE, padding_idx=padding_idx)
        self.weight.data *= settings.feature_std
        self.dropout = nn.Dropout(settings.dropout if settings.feature_dropout else 0.0)

    def forward(self, input: Tensor) -> Tensor:
        dropped: Tensor = self.dropout(super().forward(input))
        return dropped


class PairScorer(nn.Module):
    """The fine score: one hidden layer over both spans, their product and their features.

    The layer is held as four blocks, so that a span's own share is computed once, not per pair.
    """

    def __init__(self, size: int, settings: SpanSettings) -> None:
        super().__init__()
        self.genre = Feature(len(settings.genres) + 1, settings, padding_idx=0)
        self.same_speaker = Feature(2, settings)
        self.distance = Feature(_BUCKETS, settings)
        self.turn_features = settings.turn_features
        if self.turn_features:
            self.turn_distance = Feature(_BUCKETS, settings)
            self.turn_taking = Feature(8, settings)
        self.segment_distance = None
        if settings.segment_distance:
            self.segment_distance = Feature(_SEGMENT_DISTANCES, settings)
        self.anaphor = nn.Linear(size, settings.hidden_size, bias=False)
        self.antecedent = nn.Linear(size, settings.hidden_size, bias=False)
        self.product = nn.Linear(size, settings.hidden_size, bias=False)
        feature_count = 3 + 2 * settings.turn_features + settings.segment_distance
        self.features = nn.Linear(feature_count * _FEATURE_SIZE, settings.hidden_size)
        self.output = nn.Sequential(
            nn.ReLU(), nn.Dropout(settings.dropout), nn.Linear(settings.hidden_size, 1)
        )

    def embed_features(
        self, spans: list[PieceSpan], new: Tensor, antecedents: Tensor, windows: Sequence[Window]
    ) -> Tensor:
        """`new` is `[new, 1]` and `antecedents` is `[new, k]`, both indices of `spans`."""
        facts = antecedents.new_tensor(
            [(s.turn, s.speaker, s.previous_speaker, s.genre) for s in spans]
        )
        turn, speaker, previous, genre = facts.unbind(1)
        features = [
            self.genre(genre[new].expand_as(antecedents)),
            self.same_speaker((speaker[new] == speaker[antecedents]).long()),
            self.distance(_bucket(new - antecedents)),
        ]
        if self.turn_features:
            # "You" is often whoever spoke last, and a short window seldom shows who that was.
            taking = (
                4 * (previous[new] == speaker[antecedents])
                + 2 * (speaker[new] == previous[antecedents])
                + (previous[new] == previous[antecedents])
            )
            features.append(self.turn_taking(taking))
            features.append(self.turn_distance(_bucket(turn[new] - turn[antecedents])))
        if self.segment_distance is not None:
            of_part = {part: n for n, window in enumerate(windows) for part in window.offsets}
            segment = antecedents.new_tensor([of_part.get(span.part, 0) for span in spans])
            apart = (segment[new] - segment[antecedents]).clamp(0, _SEGMENT_DISTANCES - 1)
            features.append(self.segment_distance(apart))
        embedded: Tensor = self.features(torch.cat(features, 2))  # [new, k, hidden]
        return embedded

    def forward(
        self, vectors: Tensor, new: Tensor, antecedents: Tensor, features: Tensor
    ) -> Tensor:
        anaphors = embedding(new, vectors)  # [new, 1, size]
        hidden = (
            self.anaphor(anaphors)
            + embedding(antecedents, self.antecedent(vectors))
            + self.product(anaphors * embedding(antecedents, vectors))
            + features
        )
        scores: Tensor = self.output(hidden).squeeze(2).float()  # [new, k]
        return scores


class SpanAttention(nn.Module):
    """Equation 6: one head over all candidates, with no residual."""

    def __init__(self, size: int) -> None:
        super().__init__()
        # A span starts by attending to itself, so that a warm start keeps its scores. Trained span
        # vectors are so alike that a plain identity would give a span under a tenth of the weight.
        self.query = nn.Parameter(_SHARPNESS * torch.eye(size))
        self.key = nn.Parameter(torch.eye(size))
        self.value = nn.Parameter(torch.eye(size))

    def forward(self, vectors: Tensor, together: Tensor | None = None) -> Tensor:
        batch = vectors[None]
        attended = scaled_dot_product_attention(
            batch @ self.query, batch @ self.key, batch @ self.value, attn_mask=together
        )
        return attended[0]


def _zero_embedding(count: int, size: int, padding_idx: int | None = None) -> nn.Embedding:
    table = nn.Embedding(count, size, padding_idx=padding_idx)
    nn.init.zeros_(table.weight)
    return table


def _bucket(distance: Tensor) -> Tensor:
    return torch.bucketize(distance, distance.new_tensor(_BUCKET_STARTS), right=True)
