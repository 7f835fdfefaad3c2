"""Running the model one turn at a time."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import zip_longest
from math import inf
from typing import NamedTuple, Self

import torch
from msgspec.structs import replace
from torch import Tensor

from corefbench.baselines.stream.encoding import Window
from corefbench.baselines.stream.features import ask
from corefbench.baselines.stream.links import Link, calibrated, decide, sigmoid
from corefbench.baselines.stream.markables import Kind, Markable, head_span
from corefbench.baselines.stream.memory import Memory
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.reading import Reader
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.turns import TurnPart, split_turn
from corefbench.errors import CorefbenchError
from corefbench.schema import PredictedMention, Span, Utterance

MAX_TURN_TOKENS = 300_000
"""The model's memory does not grow with a turn, but one of this length takes minutes."""


@dataclass(frozen=True)
class _Lane:
    reader: Reader
    window: Window
    memory: Memory


class StreamResolver:
    """Encodes each turn once. Its cost per turn does not grow with the dialogue."""

    def __init__(self, model: StreamModel, options: Options) -> None:
        learnt = model.settings.schemes
        if options.scheme and options.scheme not in learnt:
            raise CorefbenchError(
                f"this model has not learnt the scheme {options.scheme!r}. "
                f"It knows {', '.join(learnt)}."
            )
        self._model, self._options = model, options
        self._lanes: dict[int, _Lane] = {}

    def fork(self) -> Self:
        """Return a resolver for other dialogues. It shares the weights, also across threads."""
        fork = copy(self)
        fork._lanes = {}
        return fork

    def for_corpus(self, corpus: str, scheme: str | None) -> Self:
        """Return a resolver for a corpus's scheme, if that was learnt and none was asked for."""
        if self._options.scheme or scheme not in self._model.settings.schemes:
            return self
        return type(self)(self._model, replace(self._options, scheme=scheme))

    def reset(self) -> None:
        self._lanes.clear()

    def step(self, turn: Utterance) -> list[PredictedMention]:
        return self.step_batch({0: turn})[0]

    def restore_turn(
        self, turn: Utterance, mentions: Sequence[PredictedMention]
    ) -> list[PredictedMention]:
        saved = {(m.start, m.end): m for m in mentions}
        return self._answer({0: turn.with_spans(mentions)}, saved)[0]

    def step_batch(self, turns: Mapping[int, Utterance]) -> dict[int, list[PredictedMention]]:
        return self._answer(turns, {})

    @torch.inference_mode()
    def _answer(
        self, turns: Mapping[int, Utterance], saved: Mapping[Span, PredictedMention]
    ) -> dict[int, list[PredictedMention]]:
        for number, turn in turns.items():
            if len(turn.tokens) > MAX_TURN_TOKENS:
                raise CorefbenchError(
                    f"a turn of {len(turn.tokens):,} tokens is too long for the stream model, "
                    f"which takes {MAX_TURN_TOKENS:,}. Split it into several turns."
                )
            if turn.turn == 0 or number not in self._lanes:
                reader = self._model.new_reader(self._options.scheme)
                window = self._model.new_window(reader.scheme)
                self._lanes[number] = _Lane(reader, window, self._model.new_memory())
        answers: dict[int, list[PredictedMention]] = {number: [] for number in turns}
        # One round, unless a turn is so long that it is read as several of its speaker's.
        for parts in zip_longest(*map(split_turn, turns.values())):
            due = {number: part for number, part in zip(turns, parts, strict=True) if part}
            lanes = [self._lanes[number] for number in due]
            found = self._describe(lanes, [*due.values()])
            linked = self._link([lane.memory for lane in lanes], found, saved)
            for number, answer in zip(due, linked, strict=True):
                answers[number] += answer
        narrows = self._options.spans == "heads"
        return {
            number: _heads(turn, answers[number])
            if narrows and turn.mentions is None
            else answers[number]
            for number, turn in turns.items()
        }

    def _describe(self, lanes: Sequence[_Lane], parts: Sequence[TurnPart]) -> list[list["_Found"]]:
        """Encode each lane's next turn, and find its mentions unless they are given."""
        model = self._model
        inputs, extensions = [], []
        for lane, (_, turn) in zip(lanes, parts, strict=True):
            inputs.append(lane.reader.read(turn))
            extensions += lane.window.extend([inputs[-1].pieces])
            lane.memory.begin_turn(inputs[-1])
        states = model.encoder(extensions)
        detected = model.detect(states, inputs).mentions(self._options.mention_threshold)
        logits = [
            own if turn.mentions is None else {(m.start, m.end): inf for m in turn.mentions}
            for (_, turn), own in zip(parts, detected, strict=True)
        ]
        described = model.describe(states, inputs, [[*own] for own in logits])
        return [
            # A copy, since a view would keep the whole batch's vectors alive.
            [_Found(m, vector.clone(), own.get(m.span, inf), offset) for m, vector in markables]
            for markables, own, (offset, _) in zip(described, logits, parts, strict=True)
        ]

    def _link(
        self,
        memories: Sequence[Memory],
        found: Sequence[Sequence["_Found"]],
        saved: Mapping[Span, PredictedMention],
    ) -> list[list[PredictedMention]]:
        """Resolve each lane's mentions one after another, and the lanes side by side."""
        answers: list[list[PredictedMention]] = [[] for _ in memories]
        for mentions in zip_longest(*found):
            asked = []
            for memory, mention, answer in zip(memories, mentions, answers, strict=True):
                if mention and memory.is_known_speaker(mention.markable):
                    memory.add(mention.markable, mention.vector, None)
                elif mention:
                    question = ask(memory, mention.markable, mention.vector)
                    asked.append((question, mention, memory, answer))
            if not asked:
                continue
            scores = self._model.linker([question for question, *_ in asked])
            rows = zip(asked, scores.choices.tolist(), scores.members.tolist(), strict=True)
            for (question, mention, memory, answer), choices, members in rows:
                link = decide(question, choices, members, self._options.new_entity_bias)
                answer += self._record(memory, mention, link, saved)
        return [sorted(answer, key=lambda m: (m.start, m.end)) for answer in answers]

    def _record(
        self, memory: Memory, mention: "_Found", link: Link, saved: Mapping[Span, PredictedMention]
    ) -> list[PredictedMention]:
        markable, vector, logit, offset = mention
        chosen, members, chance = link
        if markable.kind is Kind.HEADER:
            memory.add(markable, vector, chosen)
            return []
        start, end = (offset + at for at in markable.span)
        if (old := saved.get((start, end))) and old.is_plural:
            members = [memory.restored(str(entity), None) for entity in old.referents]
        elif old:
            chosen, members = memory.restored(str(old.entity), chosen), []
        if members:
            memory.add_group(markable, vector, members)
        entity = memory.add(markable, vector, chosen)
        # A pronoun may refer to nothing. Of a phrase, the detector mostly doubts only the ends.
        chance *= sigmoid(logit) if markable.is_pronoun else 1
        settings = self._model.settings
        confidence = calibrated(chance, settings.confidence_slope, settings.confidence_offset)
        entities = sorted(member.id for member in members or [entity])
        return [PredictedMention(start, end, entities=entities, confidence=confidence)]


class _Found(NamedTuple):
    markable: Markable
    vector: Tensor
    logit: float
    """The detector's."""
    offset: int
    """Of its part of the turn."""


def _heads(turn: Utterance, answer: list[PredictedMention]) -> list[PredictedMention]:
    """Of phrases with one head, the widest gives its entity."""
    by_width = sorted(answer, key=lambda mention: mention.end - mention.start)
    heads = {head_span(turn.tokens, (m.start, m.end)): m for m in by_width}
    return [replace(heads[start, end], start=start, end=end) for start, end in sorted(heads)]
