"""Decoding: online, as the paper proposes, and offline for comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from corefbench.baselines.span.candidates import Candidates, join, remembered
from corefbench.baselines.span.network import SpanNetwork
from corefbench.baselines.span.windows import DialogueReader, Part, PieceSpan, Window
from corefbench.errors import CorefbenchError
from corefbench.schema import PredictedMention, Utterance
from corefbench.systems.spec import Reloadable

MAX_OFFLINE_TOKENS = 10_000
"""Each candidate is scored against every other, so memory grows with the square of this."""
_SEGMENTS_PER_BATCH = 16


@dataclass
class _Lane:
    """What is remembered of one dialogue."""

    reader: DialogueReader
    parts: Sequence[Part] = ()
    known: Candidates | None = None
    entities: dict[PieceSpan, int] = field(default_factory=dict)
    unused_entities: Iterator[int] = field(default_factory=count)


class SpanResolver(Reloadable):
    """Encodes the latest window at each turn, and never revises an earlier turn."""

    def __init__(self, network: SpanNetwork) -> None:
        self._network = network
        self._lanes: dict[int, _Lane] = {}

    def fork(self) -> Self:
        """Return a resolver with the same weights and no dialogue."""
        return type(self)(self._network)

    def reset(self) -> None:
        self._lanes.clear()

    def step(self, turn: Utterance) -> list[PredictedMention]:
        return self.step_batch({0: turn})[0]

    @torch.inference_mode()
    def step_batch(self, turns: Mapping[int, Utterance]) -> dict[int, list[PredictedMention]]:
        return self._step(turns, {})

    def _step(
        self, turns: Mapping[int, Utterance], following: Mapping[int, Sequence[Utterance]]
    ) -> dict[int, list[PredictedMention]]:
        for key, turn in turns.items():
            if turn.turn == 0 or key not in self._lanes:
                self._lanes[key] = _Lane(self._network.new_reader())
        answers: dict[int, list[PredictedMention]] = {key: [] for key in turns}
        unread = {key: self._lanes[key].reader.read(turn) for key, turn in turns.items()}
        # One round, unless a turn is longer than the window.
        while unread := {key: parts for key, parts in unread.items() if parts}:
            current, windows = {key: parts.pop(0) for key, parts in unread.items()}, []
            for key, part in current.items():
                lane = self._lanes[key]
                later = following.get(key)
                ahead = [*unread[key], *lane.reader.peek(later)] if later else []
                windows.append(lane.reader.latest_window([*lane.parts, part], ahead))
            for key, window, hidden in zip(
                current, windows, self._network.encode(windows), strict=True
            ):
                shown = [turns[key], *following.get(key, ())]
                answers[key] += self._advance(self._lanes[key], shown, current[key], window, hidden)
        return answers

    def _advance(
        self, lane: _Lane, turns: Sequence[Utterance], part: Part, window: Window, hidden: Tensor
    ) -> list[PredictedMention]:
        """Answer for `part`. Any part after it in the window is linked too, and then forgotten."""
        network, given = self._network, turns[0].mentions is not None
        inside = [span for span in lane.entities if span.part in window.offsets]
        history = network.embed([window], [hidden], [inside])
        if lane.known is not None:
            kept = remembered(lane.known.spans, window, network.settings.memory)
            history = join([lane.known.take(kept), history])
        if given:
            parts = [other for other in window.parts if other.number >= part.number]
            new = network.embed([window], [hidden], [_given_spans(parts, turns)])
        else:
            new = network.propose([window], [hidden], part.number)
        candidates = join([history, new])
        known = [lane.entities[span] for span in history.spans]
        linked = _link(network, candidates, known, lane.unused_entities, keep_all=given)
        entities = {i: e for i, e in linked.items() if candidates.spans[i].part <= part.number}
        lane.parts = [other for other in window.parts if other.number <= part.number]
        lane.known = candidates.take(list(entities))
        lane.entities = dict(zip(lane.known.spans, entities.values(), strict=True))
        return [
            PredictedMention(span.start, span.end, entity)
            for span, entity in list(lane.entities.items())[len(history) :]
        ]


class LookaheadSpanResolver(SpanResolver):
    """For a model that was trained on documents, and so has read text after a mention."""

    @torch.inference_mode()
    def step_with_lookahead(
        self, turn: Utterance, following: Sequence[Utterance]
    ) -> list[PredictedMention]:
        return self._step({0: turn}, {0: following})[0]


class OfflineSpanResolver(Reloadable):
    """Ranks the spans of a whole dialogue at once, as in the CoNLL-2012 shared task."""

    def __init__(self, network: SpanNetwork) -> None:
        self._network = network

    @torch.inference_mode()
    def resolve_dialogue(self, turns: Sequence[Utterance]) -> list[list[PredictedMention]]:
        if (tokens := sum(len(turn.tokens) for turn in turns)) > MAX_OFFLINE_TOKENS:
            raise CorefbenchError(
                f"a dialogue of {tokens:,} tokens is too long to decode offline, which takes "
                f"{MAX_OFFLINE_TOKENS:,}. Leave out the option offline."
            )
        network = self._network
        reader = network.new_reader()
        windows = reader.segments([part for turn in turns for part in reader.read(turn)])
        if not windows:
            return [[] for _ in turns]
        hidden = [
            rows
            for first in range(0, len(windows), _SEGMENTS_PER_BATCH)
            for rows in network.encode(windows[first : first + _SEGMENTS_PER_BATCH])
        ]
        given = turns[0].mentions is not None
        if given:
            spans = [_given_spans(window.parts, turns) for window in windows]
            candidates = network.embed(windows, hidden, spans)
        else:
            candidates = network.propose(windows, hidden)
        answers: dict[int, list[PredictedMention]] = {turn.turn: [] for turn in turns}
        entities = _link(network, candidates, [], count(), keep_all=given, segments=windows)
        for index, entity in entities.items():
            span = candidates.spans[index]
            answers[span.turn].append(PredictedMention(span.start, span.end, entity))
        return list(answers.values())


def _given_spans(parts: Sequence[Part], turns: Sequence[Utterance]) -> list[PieceSpan]:
    given = {turn.turn: turn.mentions or [] for turn in turns}
    return sorted(
        {p.span(m.start, m.end) for p in parts for m in given[p.turn] if m.start in p.tokens}
    )


def _link(
    network: SpanNetwork,
    candidates: Candidates,
    history: list[int],
    unused_entities: Iterator[int],
    *,
    keep_all: bool,
    segments: Sequence[Window] = (),
) -> dict[int, int]:
    """Return the entity of each candidate that is a mention, by index and in order.

    The first candidates have the entities in `history`. A new one is a mention if it links, if it
    is linked to, or with singleton recovery if its mention score is above 0.
    """
    entities = dict(enumerate(history))
    if len(candidates) == len(history):
        return entities
    new = network.integers(range(len(history), len(candidates)))
    ranking = network.rank(candidates, new, segments)
    best = pad(ranking.scores, (1, 0)).argmax(1, keepdim=True)
    antecedents = pad(ranking.antecedents, (1, 0), value=-1).gather(1, best).squeeze(1).tolist()
    scores = candidates.scores.tolist()
    recover = network.settings.mention_weight > 0
    for index, antecedent in enumerate(antecedents, len(history)):
        if antecedent >= 0:
            if antecedent not in entities:
                entities[antecedent] = next(unused_entities)
            entities[index] = entities[antecedent]
        elif keep_all or (recover and scores[index] > 0):
            entities[index] = next(unused_entities)
    return dict(sorted(entities.items()))
