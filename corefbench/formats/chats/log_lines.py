"""Which lines of a transcript begin a turn, which continue one, and which are no speech."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from corefbench.errors import excerpt
from corefbench.formats.chats.ordering import is_sorted, time_readings
from corefbench.formats.chats.speaker_prefix import (
    Prefix,
    has_date,
    leading_time,
    name_above,
    speaker_prefix,
)
from corefbench.formats.parse_warnings import ParseWarnings

_OPEN_QUOTE = re.compile(r'[^"]*"[^"]*|.*[\u201c\u201e\u00ab][^\u201d\u201c\u00bb]*')
"""The colon after it is part of a notice, as in `Ann changed the subject to "Plan: B"`."""
_NOTICE_MARK = "\u200e"
"""WhatsApp puts it before the words of a notice that has a name."""
_NOTICE_OR_SPEECH = "has a time but no `Name:`, so it may be a notice or speech"


class Line(NamedTuple):
    number: int
    text: str
    start: int = 0
    """Where its words begin."""

    @property
    def words(self) -> str:
        return self.text[self.start :]

    def __str__(self) -> str:
        return f"line {self.number}: {excerpt(self.text)}"


def split_turns(lines: list[Line], left_out: ParseWarnings) -> list[tuple[str, list[Line]]]:
    """Return each turn's speaker and lines. Raises ValueError where they are not certain."""
    prefixes = _names_above(lines) or _prefixes(lines)
    times = [prefix.time for prefix in prefixes if prefix]
    stamps = {_shape(time) for time in times if time}
    turns: list[tuple[str, list[Line]]] = []
    titles = []
    for line, prefix in zip(lines, prefixes, strict=True):
        time = leading_time(line.text)
        has_stamp = time and _shape(time) in stamps
        if prefix and not (has_stamp and line.text.startswith(_NOTICE_MARK, prefix.end)):
            turns.append((prefix.speaker, [line._replace(start=prefix.end)]))
        elif (has_stamp and has_date(time)) or (time == line.text and time[0] in "[("):
            left_out.add("notice left out", str(line))
        elif not turns:
            titles.append(line)
        elif has_stamp and turns[-1][1][-1].words:
            raise ValueError(f"{line} {_NOTICE_OR_SPEECH}")
        else:
            turns[-1][1].append(line._replace(start=len(line.text) - len(line.text.lstrip())))
    later = {line.text for _, own in turns for line in own}
    if len(titles) > (len(turns) or 2) + 1 or any(line.text in later for line in titles):
        raise ValueError(f"{titles[0]} has no `Name:`, and may be more than a title")
    for line in titles:
        left_out.add("title before the first `Name:` left out", str(line))
    if all(times) and _run_backwards(times):
        raise ValueError(f"{lines[0]} begins a dialogue whose times run backwards")
    return turns


def _shape(time: str) -> tuple[bool, bool]:
    return has_date(time), time[0] in "[("


def _names_above(lines: list[Line]) -> list[Prefix | None]:
    """Empty unless that is how this dialogue names its speakers."""
    found = [name_above(line.text) for line in lines]
    heads = [(prefix, line) for prefix, line in zip(found, lines, strict=True) if prefix]
    counts = Counter(prefix.speaker for prefix, _ in heads)
    # `See Bo 10:30` is told from a name only by its layout, or in that a name recurs.
    usual = {_layout(*head) for head in heads[:1]} - {" "}
    unclear = [x for p, x in heads if counts[p.speaker] == 1 and _layout(p, x) not in usual]
    inline = [line for line in lines if (p := speaker_prefix(line.text)) and p.is_name]
    if len(heads) < 2 or not (found[0] or len(heads) - len(unclear) > len(inline)):
        return []
    if unclear or len(inline) >= len(heads) or lines[0] in inline:
        line = unclear[0] if unclear else heads[0][1]
        raise ValueError(f"{line} may be a name above a turn, a title or speech")
    return found


def _layout(prefix: Prefix, line: Line) -> str:
    """The spaces and signs around a name and its time."""
    rest = line.text.replace(prefix.speaker, "", 1).replace(prefix.time.strip("[]()"), "")
    return re.sub(r"\w+ ?", "", rest)


def _prefixes(lines: list[Line]) -> list[Prefix | None]:
    found = [speaker_prefix(line.text) for line in lines]
    given = [(p, line) for p, line in zip(found, lines, strict=True) if p]
    counts = Counter(prefix.speaker for prefix, line in given if line.text[prefix.end :])
    dated = [prefix.speaker for prefix, _ in given if has_date(prefix.time)]
    # Where a program dates each message, a line without a date is part of one.
    speakers = {*dated} if len(dated) > 1 and has_date(given[0][0].time) else None
    # Unless the first turn has a bullet or a number, a list is part of what someone says.
    is_list = next((prefix.is_item for prefix, _ in given if prefix.is_name), False)

    def begins_turn(prefix: Prefix, line: Line) -> bool:
        recurs = counts[prefix.speaker] > 1 and not line.text[0].isspace()
        is_name = prefix.is_name or (recurs and len(prefix.speaker.split()) <= 4)
        if prefix.time and _OPEN_QUOTE.fullmatch(prefix.speaker):
            return False
        if has_date(prefix.time) and not is_name:
            raise ValueError(f"{line} {_NOTICE_OR_SPEECH}")
        if speakers and not prefix.time:
            return prefix.speaker in speakers
        return is_name and (is_list or not prefix.is_item)

    return [p if p and begins_turn(p, line) else None for p, line in zip(found, lines, strict=True)]


def _run_backwards(times: list[str]) -> bool:
    """A log shows its messages in order even where a clock was wrong, so none is moved."""
    with suppress(ValueError):
        readings = time_readings([[time.strip("[]()") for time in times]])
        return any(is_sorted(r[::-1]) for r in readings) and not any(map(is_sorted, readings))
    return False
