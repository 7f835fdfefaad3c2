"""Running the model one turn at a time."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import torch
from msgspec.structs import replace

from corefbench.baselines.stream.encoding import Window
from corefbench.baselines.stream.features import Described, ask
from corefbench.baselines.stream.markables import Kind, head_span
from corefbench.baselines.stream.memory import Memory
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.reading import Reader
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.turns import split_turn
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
        saved = {(m.start, m.end): str(m.entity) for m in mentions if not m.is_plural}
        return self._answer({0: turn.with_spans(mentions)}, saved)[0]

    def step_batch(self, turns: Mapping[int, Utterance]) -> dict[int, list[PredictedMention]]:
        return self._answer(turns, {})

    @torch.inference_mode()
    def _answer(
        self, turns: Mapping[int, Utterance], saved: Mapping[Span, str]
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
            described = self._describe(lanes, [part.turn for part in due.values()])
            offsets = [part.offset for part in due.values()]
            linked = self._link([lane.memory for lane in lanes], described, offsets, saved)
            for number, answer in zip(due, linked, strict=True):
                answers[number] += answer
        narrows = self._options.spans == "heads"
        return {
            number: _heads(turn, answers[number])
            if narrows and turn.mentions is None
            else answers[number]
            for number, turn in turns.items()
        }

    def _describe(self, lanes: Sequence[_Lane], turns: Sequence[Utterance]) -> list[Described]:
        """Encode each lane's next turn, and find its mentions unless they are given."""
        model = self._model
        inputs, extensions = [], []
        for lane, turn in zip(lanes, turns, strict=True):
            inputs.append(lane.reader.read(turn))
            extensions += lane.window.extend([inputs[-1].pieces])
            lane.memory.begin_turn(inputs[-1])
        states = model.encoder(extensions)
        found = model.detect(states, inputs).mentions(self._options.mention_threshold)
        mentions = [
            spans if turn.mentions is None else [*{(m.start, m.end) for m in turn.mentions}]
            for turn, spans in zip(turns, found, strict=True)
        ]
        return model.describe(states, inputs, mentions)

    def _link(
        self,
        memories: Sequence[Memory],
        described: Sequence[Described],
        offsets: Sequence[int],
        saved: Mapping[Span, str],
    ) -> list[list[PredictedMention]]:
        """Resolve each lane's mentions one after another, and the lanes side by side."""
        answers: list[list[PredictedMention]] = [[] for _ in memories]
        for index in range(max(map(len, described))):
            asked = []
            for lane, (memory, own) in enumerate(zip(memories, described, strict=True)):
                if index >= len(own):
                    continue
                # A copy, since a view would keep the whole batch's vectors alive.
                markable, vector = own[index][0], own[index][1].clone()
                if memory.is_known_speaker(markable):
                    memory.add(markable, vector, None)
                else:
                    asked.append((ask(memory, markable, vector), memory, lane))
            if not asked:
                continue
            scores = self._model.linker([question for question, *_ in asked])
            scores[:, 0] += self._options.new_entity_bias
            choices = scores.argmax(dim=1).tolist()
            for (question, memory, lane), choice in zip(asked, choices, strict=True):
                markable, chosen = question.markable, [None, *question.candidates][choice]
                start, end = (offsets[lane] + at for at in markable.span)
                if markable.kind is not Kind.HEADER and (start, end) in saved:
                    chosen = memory.restored(saved[start, end], chosen)
                entity = memory.add(markable, question.vector, chosen)
                if markable.kind is not Kind.HEADER:
                    answers[lane].append(PredictedMention(start, end, entity.id))
        return [sorted(answer, key=lambda m: (m.start, m.end)) for answer in answers]


def _heads(turn: Utterance, answer: list[PredictedMention]) -> list[PredictedMention]:
    """Of phrases with one head, the widest gives its entity."""
    by_width = sorted(answer, key=lambda mention: mention.end - mention.start)
    entities = {head_span(turn.tokens, (m.start, m.end)): m.entity for m in by_width}
    return [PredictedMention(*span, entities[span]) for span in sorted(entities)]
