"""Running the model one turn at a time."""

import dataclasses
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import islice, zip_longest
from math import inf
from typing import NamedTuple, Self

from msgspec.structs import replace

from corefbench.baselines.rules.plurals import plural_person
from corefbench.baselines.stream.features import ask
from corefbench.baselines.stream.links import Link, calibrated, decide, sigmoid
from corefbench.baselines.stream.markables import Kind, Markable, head_span
from corefbench.baselines.stream.memory import Memory
from corefbench.baselines.stream.network import Array, Network
from corefbench.baselines.stream.reading import Reader
from corefbench.baselines.stream.settings import SCHEMES, Options
from corefbench.baselines.stream.window import Window
from corefbench.baselines.turns import TurnPart, split_turn
from corefbench.errors import CorefbenchError
from corefbench.schema import PredictedMention, Span, Utterance
from corefbench.systems.spec import Reloadable

MAX_TURN_TOKENS = 300_000
"""The model's memory does not grow with a turn, but one of this length takes minutes."""


@dataclasses.dataclass(frozen=True)
class _Lane:
    reader: Reader
    window: Window
    memory: Memory


class StreamResolver(Reloadable):
    """Encodes each turn once. Its cost per turn does not grow with the dialogue."""

    def __init__(self, model: Network, options: Options) -> None:
        learnt = model.settings.schemes
        if options.scheme and options.scheme not in learnt:
            raise CorefbenchError(
                f"this model has not learnt the scheme {options.scheme!r}. "
                f"It knows {', '.join(learnt)}."
            )
        self._model, self._options = model, options
        self.language = "en" if model.settings.english_only else None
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
        if self._model.batches:
            return self._answer(turns, {})
        return {lane: self._answer({lane: turn}, {})[lane] for lane, turn in turns.items()}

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
        states = model.encode(extensions)
        detected = model.detect(states, inputs).mentions(self._options.mention_threshold)
        logits = [
            own if turn.mentions is None else {(m.start, m.end): inf for m in turn.mentions}
            for (_, turn), own in zip(parts, detected, strict=True)
        ]
        plurals = [self._plural_pronouns(turn) for _, turn in parts]
        spans = [[*own.keys() | added] for own, added in zip(logits, plurals, strict=True)]
        described = model.describe(states, inputs, spans)
        return [
            [
                _Found(_as_plural(m), vector, inf, offset, is_added=True)
                if m.span in added
                else _Found(m, vector, own.get(m.span, inf), offset, is_added=False)
                for m, vector in found
            ]
            for found, own, added, (offset, _) in zip(
                described, logits, plurals, parts, strict=True
            )
        ]

    def _plural_pronouns(self, turn: Utterance) -> set[Span]:
        words = [token.lower() for token in turn.tokens] if self._options.plural_pronouns else []
        spans = {(at, at + 1) for at in range(len(words)) if plural_person(words, at) in (1, 2)}
        return spans if turn.mentions is None else spans & {(m.start, m.end) for m in turn.mentions}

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
                    if mention.is_added:  # Only that scheme has taught who the members are.
                        question.features["scheme"] = SCHEMES.index("chat")
                    asked.append((question, mention, memory, answer))
            if not asked:
                continue
            new, old = self._model.link([question for question, *_ in asked])
            rows = iter(old.tolist())
            for (question, mention, memory, answer), first in zip(asked, new.tolist(), strict=True):
                first[1] = inf if mention.is_added else first[1]
                choices, members = zip(first, *islice(rows, len(question.candidates)), strict=True)
                link = decide(question, choices, members, self._options.new_entity_bias)
                answer += self._record(memory, mention, link, saved)
        return [sorted(answer, key=lambda m: (m.start, m.end)) for answer in answers]

    def _record(
        self, memory: Memory, mention: "_Found", link: Link, saved: Mapping[Span, PredictedMention]
    ) -> list[PredictedMention]:
        markable, vector, logit, offset, is_added = mention
        chosen, members, chance = link
        if markable.kind is Kind.HEADER:
            memory.add(markable, vector, chosen)
            return []
        start, end = (offset + at for at in markable.span)
        if (old := saved.get((start, end))) and old.is_plural:
            members = memory.restored_group([*map(str, old.referents)], members)
        elif old:
            chosen, members = memory.restored(str(old.entity), chosen), []
        if members:
            memory.add_group(markable, vector, members)
        if is_added and not members:
            return []
        entities = members if is_added else [memory.add(markable, vector, chosen)]
        # A pronoun may refer to nothing. Of a phrase, the detector mostly doubts only the ends.
        chance *= sigmoid(logit) if markable.is_pronoun else 1
        slope, shift = self._model.settings.confidence_slope, self._model.settings.confidence_offset
        confidence = None if slope is None else calibrated(chance, slope, shift)
        if old and old.is_plural and not members:
            return []
        ids = [entity.id for entity in members or entities]
        return [PredictedMention(start, end, entities=ids, confidence=confidence)]


class _Found(NamedTuple):
    markable: Markable
    vector: Array
    logit: float
    """The detector's."""
    offset: int
    """Of its part of the turn."""
    is_added: bool
    """Whether the option `plural_pronouns` has added it. The memory then gets no entity for it."""


def _as_plural(markable: Markable) -> Markable:
    """The 's of "let's" is an "us"."""
    if markable.is_pronoun:
        return markable
    return dataclasses.replace(markable, kind=Kind.WE, is_pronoun=True, is_plural=True)


def _heads(turn: Utterance, answer: list[PredictedMention]) -> list[PredictedMention]:
    """Of phrases with one head, the widest gives its entity."""
    by_width = sorted(answer, key=lambda mention: mention.end - mention.start)
    heads = {head_span(turn.tokens, (m.start, m.end)): m for m in by_width}
    return [replace(heads[start, end], start=start, end=end) for start, end in sorted(heads)]
