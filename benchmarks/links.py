"""Whether each single link of an answer is right, for the calibration and the agreement."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from corefbench import PredictedMention
from corefbench.baselines.stream.markables import head_span
from corefbench.language.pronouns import pronoun_of
from corefbench.schema import Dialogue


class Link(NamedTuple):
    is_right: bool
    confidence: float
    is_third_person: bool


def links(gold: Dialogue, answers: Sequence[Sequence[PredictedMention]]) -> Iterator[Link]:
    """A mention is right if the gold gives it the entities of its nearest antecedents.

    A span that the gold lacks stands for the gold's mention with the same head noun.
    """
    latest: dict[str | int, frozenset[str]] = {}
    for turn, answer in zip(gold.turns, answers, strict=True):
        spans = {(m.start, m.end): frozenset(m.entities) for m in turn.plain_mentions}
        heads = {head_span(turn.tokens, span): entities for span, entities in spans.items()}
        for mention in sorted(answer, key=lambda m: (m.start, m.end)):
            span = mention.start, mention.end
            truth = spans.get(span) or heads.get(head_span(turn.tokens, span), frozenset())
            if all(entity in latest for entity in mention.referents):
                claimed = frozenset[str]().union(*(latest[e] for e in mention.referents))
                pronoun = pronoun_of(turn.tokens[slice(*span)])
                yield Link(
                    bool(truth) and truth == claimed,
                    1.0 if mention.confidence is None else mention.confidence,
                    pronoun is not None and pronoun.person == 3,
                )
            if mention.entity is not None:
                latest[mention.entity] = truth
