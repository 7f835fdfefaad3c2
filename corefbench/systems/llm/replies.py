"""Finds the marked copy in a model's reply, and the tokens that its marks stand on."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from rapidfuzz.distance import Indel

from corefbench.schema import PredictedMention, Span, Utterance
from corefbench.systems.llm.markup import Mark, as_data, read_marks

_WORD = re.compile(r"\w+|\S")
_COPY = re.compile(r'"marked"\s*:\s*')


class Unreadable(Exception):
    """Its message completes "the reply ...", for the user and for the model."""


def read_reply(reply: str, turn: Utterance) -> list[PredictedMention]:
    """A change in the copy costs only the mentions that it touches."""
    copy, marks = read_marks(_marked_copy(reply))
    text = as_data(turn.text)
    source = _sources(copy, marks, text)
    if not _is_copy(copy, text, source, is_marked=bool(marks)):
        raise Unreadable("is no copy of the turn")
    given = None if turn.mentions is None else {(m.start, m.end) for m in turn.mentions}
    found: dict[Span, PredictedMention] = {}
    for mark in marks:
        span = _tokens_under(mark, copy, source, turn)
        if span and (given is None or span in given):
            found.setdefault(span, PredictedMention(*span, entities=mark.labels))
    return [found[span] for span in sorted(found)]


def _marked_copy(reply: str) -> str:
    """Without structured output, the JSON may be fenced, follow some thinking, or be left out."""
    reply = reply.rpartition("</think>")[2]
    keys = list(_COPY.finditer(reply))
    if not keys:
        if reply.lstrip("`json \n").startswith('{"'):
            raise Unreadable('has no key "marked"')
        return reply
    with suppress(ValueError, RecursionError):
        copy, end = json.JSONDecoder(strict=False).raw_decode(reply, keys[-1].end())
        # A quotation mark that is not escaped ends the string too soon.
        if isinstance(copy, str) and re.match(r"\s*(\}|,\s*\")", reply[end:]):
            return copy
    raise Unreadable("is not valid JSON")


def _sources(copy: str, marks: Sequence[Mark], text: str) -> dict[int, int]:
    """Map each character of the copy to the one of `text` that it repeats, spaces aside.

    Whole words are paired first, so that "I" is not found in "it", and then the letters between.
    """
    edges = sorted({0, len(copy), *(edge for mark in marks for edge in (mark.start, mark.end))})
    copied = [word for start, end in pairwise(edges) for word in _WORD.finditer(copy, start, end)]
    said = list(_WORD.finditer(text))
    spelt = [[word[0].casefold() for word in words] for words in (copied, said)]
    if "".join(spelt[0]) == "".join(spelt[1]):
        return dict(_same_letters(copied, said))
    source: dict[int, int] = {}
    i = j = 0
    for block in Indel.opcodes(*spelt).as_matching_blocks():  # The last is empty, at both ends.
        source.update(_same_letters(copied[i : block.a], said[j : block.b]))
        i, j = block.a + block.size, block.b + block.size
        source.update(_same_letters(copied[block.a : i], said[block.b : j]))
    return source


def _same_letters(*sides: Sequence[re.Match[str]]) -> Iterator[tuple[int, int]]:
    places = [[place for word in side for place in range(*word.span())] for side in sides]
    letters = [[letter.casefold() for word in side for letter in word[0]] for side in sides]
    for a, b, size in Indel.opcodes(*letters).as_matching_blocks():
        yield from zip(places[0][a : a + size], places[1][b : b + size], strict=True)


def _is_copy(copy: str, text: str, source: dict[int, int], *, is_marked: bool) -> bool:
    """One word may be missing, or up to half. Marks excuse any amount of talk around the copy."""
    said, lost = _words_without(text, set(source.values()))
    _, added = _words_without(copy, set(source))
    return lost < said and lost <= max(1, said / 2) and (is_marked or added <= max(1, said / 2))


def _words_without(text: str, places: set[int]) -> tuple[int, int]:
    """Count the words, and those that have at most half of their letters among `places`."""
    spans = [range(*word.span()) for word in _WORD.finditer(text)]
    return len(spans), sum(2 * len(places.intersection(span)) <= len(span) for span in spans)


def _tokens_under(mark: Mark, copy: str, source: dict[int, int], turn: Utterance) -> Span | None:
    letters = [place for place in range(mark.start, mark.end) if not copy[place].isspace()]
    found = [source[place] for place in letters if place in source]
    if 2 * len(found) <= len(letters):
        return None  # The model's own words.
    with suppress(ValueError):
        return turn.token_span(found[0], found[-1] + 1)
    return None
