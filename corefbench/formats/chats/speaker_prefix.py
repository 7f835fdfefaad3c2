"""The `Name: ` that begins a turn in a transcript or a subtitle."""

import re
from typing import NamedTuple

from corefbench.formats.chats.raw_text import split_names

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[AaPp][Mm]\b)?"
_TIME = rf"[\[(]?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:,?\s|T))?{_CLOCK}Z?[\])]?"
BULLET = r"[-*\u2022]|[0-9]+[.)]"
_ZOOM = re.compile(rf"\s*+{_CLOCK}\s++From\s++([^:]{{1,80}}?)\s++(?:[Tt]o\s[^:]{{1,99}}+)?:\s*+")
_PREFIX = re.compile(
    rf"""\s*+ (?P<item>(?:{BULLET})\s++)? (?:\u200e?{_TIME}\s++(?:-\s++)?)?
    (?P<bold>\*\*)? (?P<bracket>\[(?!\d))?
    (?P<speaker>(?:\\.|[^\\:\uff1a\[\]|]){{0,2000}}?)
    (?(bracket)\]) (?:\s{_TIME})?
    (?(bold)(?:\*\*:|:\*\*)|(?:(?<!\d):(?!//)|:(?![\d/])|\uff1a)) \s*+""",
    re.VERBOSE,
)
_WORD = re.compile(r"(?:\\.|[^\\\s])+")
_MOST_WORDS = 6


class Prefix(NamedTuple):
    speaker: str
    end: int
    """Where the words begin."""
    is_name: bool
    """Otherwise it reads like the start of a sentence, as in `Here is the plan: ...`."""
    is_item: bool = False
    """It follows a bullet or a number."""


def speaker_prefix(line: str) -> Prefix | None:
    """A time before or after the name is passed over.

    >>> speaker_prefix("[10:32] Dr. Ann Lee: Hello.")
    Prefix(speaker='Dr. Ann Lee', end=21, is_name=True, is_item=False)
    """
    if match := _ZOOM.match(line):
        return Prefix(match[1], match.end(), is_name=True)
    match = _PREFIX.match(line)
    if not match or not (match["speaker"] or match[0] != ":" or line == ":"):
        return None
    are_names = all(map(is_name, split_names(match["speaker"])))
    return Prefix(match["speaker"], match.end(), are_names, bool(match["item"]))


def is_name(text: str) -> bool:
    """One or two words, or a few of which the first and last are not in lower case."""
    words = _WORD.findall(text)
    if len(words) <= 2:
        return True
    return len(words) <= _MOST_WORDS and not (words[0][0].islower() or words[-1][0].islower())
