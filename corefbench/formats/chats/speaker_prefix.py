"""The `Name: ` that begins a turn in a transcript or a subtitle."""

import re
from typing import NamedTuple

from corefbench.formats.chats.raw_text import split_names

_HALF_DAY = r"(?:\s?[AaPp]\.?\s?[Mm]\b\.?)"
_CLOCK = rf"\d{{1,3}}:\d\d(?::\d\d)?(?:[.,]\d+)?{_HALF_DAY}?"
_DATE = r"""(?:\d{1,4}(?:[-/.]\s?\d\d?[-/.]\s?\d{1,4}\.?|\.?\s\w{3,9}\.?,?\s\d{4})
    | [^\W\d]{3,9}\.?\s\d\d?,\s\d{4} | \d{4}\u5e74\d\d?\u6708\d\d? | \d\d?/\d\d?)"""
_ZONE = r"(?:\s?(?:Z|UTC|GMT|Uhr|[+-]\d\d:?\d\d)\b)*"
_DATED = rf"""(?:[^\W\d]{{2,9}},\s)? {_DATE} [^\d:]{{1,12}}
    \d\d?[:.h]\d\d(?:[:.]\d\d)?(?:[.,]\d+)? {_HALF_DAY}? {_ZONE}"""
_DASH = r"\s++[-\u2013\u2014|]\s++"
_LOCAL_WORDS = r"\s[^\s:A-Z\d-][^:\d]{0,19}?"
"""What a locale puts after the clock, such as `nachm.` or `in the evening`."""
_TIME = rf"""(?: [\[(] (?:{_DATED}|[^\[\]():]{{0,30}}?{_CLOCK}) [^\[\]()]{{0,20}}? [\])]
    | {_DATED} (?:(?:{_LOCAL_WORDS})??(?={_DASH}))? | {_CLOCK}{_ZONE} )"""
_TIME_BEFORE = rf"""[\u200e\u200f]?(?P<time>{_TIME} | \d\d?[.h]\d\d(?:\.\d\d)?(?=\s))
    (?:{_DASH}|[,:]?\s++|$)"""
BULLET = r"[-*\u2022]|[0-9]+[.)]"
# These are compiled on first use, so that `eval` need not wait.
_ZOOM = rf"""(?x)\s*+{_TIME_BEFORE}
    From\s++(?P<speaker>[^:]{{1,80}}?)\s++(?:[Tt]o\s[^:]{{1,99}}+)?:\s*+"""
_PREFIX = rf"""(?x)\s*+ (?:{_TIME_BEFORE})?+ (?P<item>(?:{BULLET})\s++(?:{_TIME}(?:{_DASH}|\s++))?)?
    (?P<bold>\*\*)? (?P<bracket>\[(?!\d))?
    (?P<speaker>(?:\\.|[^\\:\uff1a\[\]|]|(?(time)[\[\]|]|(?!))){{0,2000}}?)
    (?(bracket)\]) (?:\s(?P<later>{_TIME}))?
    (?(bold)(?:\*\*:|:\*\*)|(?:(?<!\d):(?!//)|:(?![\d/])|\uff1a)) \s*+"""
_STAMP = rf"(?x)\s*+{_TIME_BEFORE}"
_NAME_ABOVE = rf"""(?x)\s*+ \[? (?P<speaker>(?:[^\W\d]|\+)[^:\[\]|]{{0,60}}?) [\],]?
    (?:{_DASH}|\s++) (?:(?:Today|Yesterday)\sat\s)? (?P<time>{_TIME})"""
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
    time: str = ""


def speaker_prefix(line: str) -> Prefix | None:
    """A time may stand before or after the name.

    >>> speaker_prefix("[10:32] Dr. Ann Lee: Hello.")
    Prefix(speaker='Dr. Ann Lee', end=21, is_name=True, is_item=False, time='[10:32]')
    """
    if match := re.match(_ZOOM, line):
        return Prefix(match["speaker"], match.end(), is_name=True, time=match["time"])
    match = re.match(_PREFIX, line)
    if not match or not (match["speaker"] or match[0] != ":" or line == ":"):
        return None
    are_names = all(map(is_name, split_names(match["speaker"])))
    time = match["time"] or match["later"] or ""
    return Prefix(match["speaker"], match.end(), are_names, bool(match["item"]), time)


def name_above(line: str) -> Prefix | None:
    """A line of only a name and a time, as `Ann  0:01`, below which the words follow."""
    if not (match := re.fullmatch(_NAME_ABOVE, line)):
        return None
    name, gap = match["speaker"], line[match.end("speaker") : match.start("time")]
    if gap[:2] not in ("  ", "\t") and (not is_name(name) or re.search(r" [a-z]+$", name)):
        return None  # As in `Call at 10:30`.
    return Prefix(name, len(line), is_name=True, time=match["time"])


def leading_time(line: str) -> str:
    return match["time"] if (match := re.match(_STAMP, line)) else ""


def has_date(time: str) -> bool:
    return bool(re.search(_DATE, time, re.VERBOSE))


def is_name(text: str) -> bool:
    """One or two words, or a few of which the first and last are not in lower case."""
    words = _WORD.findall(text)
    if len(words) <= 2:
        return True
    return len(words) <= _MOST_WORDS and not (words[0][0].islower() or words[-1][0].islower())
