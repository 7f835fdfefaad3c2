"""What the linker learns from: a passage's questions in order, each with its answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from corefbench.baselines.stream.features import Question, ask
from corefbench.baselines.stream.memory import Entity, Memory
from corefbench.baselines.stream.passages import Passage
from corefbench.baselines.stream.traces import Kind, Trace

Described = list[tuple[Trace, Tensor]]
"""A turn's header and mentions with their vectors, in the order of resolution."""


class Lesson(NamedTuple):
    question: Question
    answer: int


def follow_gold(
    passage: Passage, described: Sequence[Described], max_entities: int
) -> Iterator[Lesson]:
    """Ask each question as if all before it had been answered well."""
    memory = Memory(max_entities)
    known: dict[str | None, Entity] = {}
    for turn, speaker, gold, traces in zip(
        passage.turns, passage.speakers, passage.entities, described, strict=True
    ):
        memory.begin_turn(turn)
        for trace, vector in traces:
            if memory.is_settled(trace):
                memory.add(trace, vector, None)
                continue
            label = speaker if trace.kind is Kind.HEADER else gold.get(trace.span)
            question = ask(memory, trace, vector)
            choices = [None, *question.candidates]
            entity = known.get(label) if known.get(label) in choices else None
            yield Lesson(question, choices.index(entity))
            entity = memory.add(trace, vector, entity)
            if label is not None:
                known[label] = entity
