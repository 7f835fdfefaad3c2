"""The `Name: ` that begins a turn in a transcript or a subtitle."""

import re
from typing import NamedTuple

from corefbench.formats.raw_text import split_names

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[AaPp][Mm]\b)?"
_TIME = rf"[\[(]?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:,?\s|T))?{_CLOCK}Z?[\])]?"
_PREFIX = re.compile(
    rf"""\s*+ (?:{_TIME}\s+(?:-\s+)?)? (?P<bold>\*\*)?
    (?P<speaker>(?:\\.|[^\\:\uff1a\[\]|]){{0,2000}}?)
    (?:\s{_TIME})? (?(bold)(?:\*\*:|:\*\*)|(?:(?<!\d):(?!//)|:(?![\d/])|\uff1a)) \s*+""",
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


def speaker_prefix(line: str) -> Prefix | None:
    """A time before or after the name is passed over.

    >>> speaker_prefix("[10:32] Dr. Ann Lee: Hello.")
    Prefix(speaker='Dr. Ann Lee', end=21, is_name=True)
    """
    match = _PREFIX.match(line)
    if not match or not (match["speaker"] or match[0] != ":" or line == ":"):
        return None
    return Prefix(match["speaker"], match.end(), all(map(is_name, split_names(match["speaker"]))))


def is_name(text: str) -> bool:
    """One or two words, or a few of which the first and last are not in lower case."""
    words = _WORD.findall(text)
    if len(words) <= 2:
        return True
    return len(words) <= _MOST_WORDS and not (words[0][0].islower() or words[-1][0].islower())
