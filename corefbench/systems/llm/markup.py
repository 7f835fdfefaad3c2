"""Mentions marked inline in a copy of their turn: `[I|1] saw [[your|2] bike|3], [we|1+2] ...`."""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from corefbench.formats.markup import CharacterMention, bracketed
from corefbench.schema import PredictedMention, Utterance

Label: TypeAlias = str | int

UNKNOWN = "?"
"""The label of a given mention, for the model to fill in."""

# The markup needs the first three, and every chat template's special tokens need one of the five.
_LOOK_ALIKES = str.maketrans("[]|<>", "()/\u2039\u203a")
_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MARK = re.compile(r"\[|(?:\|(?P<labels>[^\[\]|]{0,80}))?\]")
_NUMBER = re.compile(r"[e#]?([0-9]{1,6})")


class Mark(NamedTuple):
    """The characters `[start, end)` of a copy without its markup."""

    start: int
    end: int
    labels: list[Label]


def as_data(text: str) -> str:
    """Swap each character that could end a mark, a line or a message for one that cannot.

    >>> as_data("a [b|1]\\n<c>").isprintable(), as_data("[b|1]")
    (True, '(b/1)')
    """
    return _UNSEEN.sub(" ", text).translate(_LOOK_ALIKES)


def write_marks(turn: Utterance, mentions: Iterable[PredictedMention]) -> str:
    """Brackets nest, so of two mentions that cross, the second is left out."""
    nested: list[CharacterMention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        start, end = turn.char_span(mention.start, mention.end)
        if not any(start < outer.end < end for outer in nested):
            nested.append(CharacterMention(start, end, [*map(str, mention.referents)]))
    pieces = bracketed(as_data(turn.text), nested, lambda m, _: f"|{'+'.join(m.entities)}]")
    return "".join(piece for piece, _ in pieces)


def read_marks(marked: str) -> tuple[str, list[Mark]]:
    """Return the copy without its markup. A bracket without a partner or a label marks nothing.

    >>> read_marks("[We|1+2] met [Bo] [today")
    ('We met Bo today', [Mark(start=0, end=2, labels=[1, 2])])
    """
    copy, position = "", 0
    starts, marks = [], []
    for match in _MARK.finditer(marked):
        copy += marked[position : match.start()]
        position = match.end()
        if match[0] == "[":
            starts.append(len(copy))
        elif starts:
            start = starts.pop()
            if labels := _labels(match["labels"] or ""):
                marks.append(Mark(start, len(copy), labels))
    return copy + marked[position:], marks


def _labels(text: str) -> list[Label]:
    """Numbers are asked for, but a model that writes names is understood as well."""
    words = [as_data(word).strip().casefold() for word in re.split("[+,]", text)]
    return [
        int(number[1]) if (number := _NUMBER.fullmatch(word)) else word
        for word in words
        if word not in ("", UNKNOWN)
    ]
