"""What the linker learns from: a passage's questions in order, each with its answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from corefbench.baselines.stream.features import Question, ask
from corefbench.baselines.stream.markables import Kind, Markable
from corefbench.baselines.stream.memory import Entity, Memory
from corefbench.baselines.stream.passages import Passage

Described = list[tuple[Markable, Tensor]]
"""A turn's header and mentions with their vectors, in the order of resolution."""


class Example(NamedTuple):
    question: Question
    answer: int


def follow_gold(
    passage: Passage, described: Sequence[Described], memory: Memory
) -> Iterator[Example]:
    """Ask each question as if all before it had been answered well."""
    known: dict[str | None, Entity] = {}
    for turn, speaker, gold, markables in zip(
        passage.turns, passage.speakers, passage.entities, described, strict=True
    ):
        memory.begin_turn(turn)
        for markable, vector in markables:
            if memory.is_settled(markable):
                memory.add(markable, vector, None)
                continue
            label = speaker if markable.kind is Kind.HEADER else gold.get(markable.span)
            question = ask(memory, markable, vector)
            choices = [None, *question.candidates]
            entity = known.get(label) if known.get(label) in choices else None
            yield Example(question, choices.index(entity))
            entity = memory.add(markable, vector, entity)
            if label is not None:
                known[label] = entity
