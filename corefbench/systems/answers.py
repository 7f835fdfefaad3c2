"""Checks what a resolver says of one turn."""

import operator
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

from corefbench.errors import excerpt
from corefbench.schema import PredictedMention
from corefbench.systems.faults import InvalidAnswer

MAX_MENTIONS = 100_000
"""In one turn. It stops a generator that never ends."""


def checked_answer(answer: object, turn_length: int) -> list[PredictedMention]:
    """Return the answer as records of its own, which the resolver can no longer change."""
    if isinstance(answer, str | bytes | Mapping) or not isinstance(answer, Iterable):
        raise InvalidAnswer(f"the answer must be a list of mentions, not {excerpt(answer)}.")
    mentions = [_mention(item) for item in islice(answer, MAX_MENTIONS + 1)]
    if len(mentions) > MAX_MENTIONS:
        raise InvalidAnswer(f"the answer has more mentions than the limit of {MAX_MENTIONS:,}.")
    for mention in mentions:
        if fault := mention.fault(turn_length):
            raise InvalidAnswer(f"{fault}.")
    return mentions


def _mention(item: Any) -> PredictedMention:
    start, end, entity, entities, confidence = (
        item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
        for name in PredictedMention.__struct_fields__
    )
    try:
        mention = partial(PredictedMention, integer(start), integer(end))
        if entity is not None or entities is None or isinstance(entities, str | bytes | Mapping):
            return mention(_entity(entity), confidence=chance(confidence))
        return mention(entities=[*map(_entity, entities)], confidence=chance(confidence))
    except (TypeError, UnicodeError):
        raise InvalidAnswer(
            f"{excerpt(item, 100)} is not a mention, which has an integer `start` and `end`, and "
            "a string or integer `entity`, or for a plural a list of those as `entities`."
        ) from None


def _entity(value: Any) -> str | int:
    return value.encode().decode() if isinstance(value, str) else integer(value)


def chance(value: Any) -> float | None:
    """A `confidence` that is no chance, such as a raw score, is the system's own business."""
    return float(value) if isinstance(value, Real) and 0 <= float(value) <= 1 else None


def integer(value: Any) -> int:
    """Accept the integers of NumPy and torch, but no float and no bool."""
    if isinstance(value, bool):
        raise TypeError
    return operator.index(value)
