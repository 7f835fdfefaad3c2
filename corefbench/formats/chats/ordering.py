"""The order of a dialogue's messages, by their numbers or their times."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate, pairwise, product
from typing import Any

from corefbench.errors import excerpt

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_CLOCK = re.compile(r"[\[(]?(\d+(?::\d\d?){1,2}(?:[.,]\d+)?)(?:\s*[->\u2013]+\s*[\d:.,]+)?[\])]?")
"""Or a range, of which the start counts."""
_ZONE_NAME = re.compile(r"(?:GMT|UTC)(?=[+-])|\(.*\)$")
"""Beside an offset, as JavaScript writes it. dateutil would take `GMT+1` for an hour behind."""
_DATE_IN_DIGITS = re.compile(r"(?<![\d:./-])(\d\d?)[-/.] ?\d\d?(?![\d:])")
_NO_DATE = datetime(1904, 1, 1, tzinfo=UTC)
"""Fills in what a time leaves out. Its year has a 29 February."""
_HOUR, _DAY = 3600, 86_400


def spoken_order(
    numbers: Sequence[str],
    times: Mapping[str, Sequence[str]],
    ids: Sequence[str],
    *hints: Sequence[str],
) -> Sequence[int]:
    """Return the messages' indexes in order, or raise ValueError with why that is not certain.

    `times` are columns by their names. An id need not count upwards, so it only breaks ties.
    `hints` are columns that may be times, and move nothing.

    >>> spoken_order(["", ""], {"sent": ["14/03/2024 9:05 pm", "14/03/2024 10:00"]}, ["", ""])
    (1, 0)
    """
    order: Sequence[int] = range(len(numbers))
    turns, serials = _numbers(numbers), _numbers(ids)
    if len({*turns.values()}) == len(order):
        return sorted(order, key=turns.__getitem__)
    keys = sorted(times, key=lambda key: ("unix" not in key, "date" not in key))
    if readings := time_readings([times[key] for key in keys]):
        ties = [(turns.get(i, 0), serials.get(i, 0)) for i in order]
        order, *others = {_by_time(reading, ties) for reading in readings}
        if others:
            raise ValueError(f"times such as {excerpt(times[keys[0]][0])} can be read in two ways")
        if (
            keys == ["time"]
            and not is_sorted(order)
            and 0 < _numbers(times["time"]).get(0, 0) < _HOUR
        ):
            raise ValueError("its `time` goes back, and may be a duration")
    if not is_sorted([turns[i] for i in order if i in turns]):
        raise ValueError("its turns' numbers go back, and some are repeated or missing")
    if not readings and any(map(_counts_down, (numbers, ids, *hints))):
        raise ValueError("its messages' times or ids run backwards")
    return order


def _counts_down(column: Sequence[str]) -> bool:
    """Values that differ only in their numbers, as `m10` and `m9` do."""
    split = [re.split(r"(^-?\d{1,99}|\d{1,99})", value) for value in column if value]
    counts = [(*map(int, parts[1::2]),) for parts in split]
    is_alike = len({(*parts[::2],) for parts in split}) == 1
    return is_alike and counts[0] > counts[-1] and is_sorted(counts[::-1])


def is_sorted(values: Sequence[Any]) -> bool:
    return all(a <= b for a, b in pairwise(values))


def _numbers(values: Sequence[str]) -> dict[int, float]:
    """Those that are numbers, by their index. A float could not tell long ids apart."""
    return {
        index: int(value) if value.isdecimal() else float(value.replace(",", "."))
        for index, value in enumerate(values)
        if _NUMBER.fullmatch(value)
    }


def _by_time(times: Sequence[Any], ties: Sequence[Any]) -> tuple[int, ...]:
    if is_sorted(times):
        return tuple(range(len(times)))
    keys = [*zip(times, ties, strict=True)]
    if len({*keys}) < len(keys):
        raise ValueError("its times go back, and some are equal or missing")
    return tuple(sorted(range(len(keys)), key=keys.__getitem__))


def time_readings(columns: Sequence[Sequence[str]]) -> list[list[tuple[float, ...]]]:
    """Each likely reading of the messages' times. There is none if they do not vary."""
    varying = [column for column in map(_filled, columns) if len({*column}) > 1]
    each = [_column_readings(column, is_alone=len(varying) == 1) for column in varying]
    readings = [[*zip(*chosen, strict=True)] for chosen in product(*each) if chosen]
    # Logs run forwards or backwards, which tells 1 February from 2 January.
    return [times for times in readings if is_sorted(times) or is_sorted(times[::-1])] or readings


def _filled(column: Sequence[str]) -> list[str]:
    """A message without a time gets that of its neighbour."""
    given = [value if re.search(r"\d", value) else "" for value in column]
    first = next(filter(None, given), "")
    return [*accumulate(given, lambda last, value: value or last, initial=first)][1:]


def _column_readings(values: list[str], *, is_alone: bool) -> list[list[float]]:
    if len(numbers := _numbers(values)) == len(values):
        return [[*numbers.values()]]
    if len(found := [*filter(None, map(_CLOCK.fullmatch, values))]) == len(values):
        clocks = [[*map(float, clock[1].replace(",", ".").split(":"))] for clock in found]
        readings = [[_seconds(*clock) for clock in clocks]]
        if len({*map(len, clocks)}) > 1:  # Beside `1:00:02`, `10:30` may be minutes and seconds.
            readings.append([_seconds(*[0, *clock][-3:]) for clock in clocks])
    else:
        readings = _date_readings([_ZONE_NAME.sub("", value[:100]) for value in values])
    if is_alone and not (readings := [*filter(None, map(_past_midnight, readings))]):
        raise ValueError("its times go back, and have no full date")
    return readings


def _seconds(hours: float, minutes: float, seconds: float = 0) -> float:
    return hours * _HOUR + minutes * 60 + seconds


def _past_midnight(times: list[float]) -> list[float] | None:
    """Without a full date, a long step back may be a step forwards. From 23:59 to 00:01 it is."""
    if max(times) > 366 * _DAY or max(times) - min(times) < 11 * _HOUR:
        return times
    runs_forwards = all(a <= b or 20 * _HOUR < a - b < _DAY for a, b in pairwise(times))
    return [*range(len(times))] if runs_forwards else None


def _date_readings(values: list[str]) -> list[list[float]]:
    from dateutil import parser, tz

    zones = set()

    def zone(name: str | None, offset: int | None) -> Any:
        zones.add(name if offset is None else "known")
        return tz.tzoffset(None, offset or 0)

    def seconds(value: str, first: str) -> float:
        digits = _DATE_IN_DIGITS.search(value)
        order: dict[str, Any] = {f"{first}first": True} if digits and first != "month" else {}
        time: datetime = parser.parse(value, default=_NO_DATE, tzinfos=zone, **order)
        if digits and getattr(time, first) % 100 != int(digits[1]):
            raise ValueError  # dateutil tries the other orders, one value at a time.
        return (time - _NO_DATE).total_seconds()

    readings, furthest = [], 0
    for first in ("month", "day", "year") if any(map(_DATE_IN_DIGITS.search, values)) else ("day",):
        times: list[float] = []
        with suppress(ValueError, ArithmeticError):
            times.extend(seconds(value, first) for value in values)
            readings.append(times)
        furthest = max(furthest, len(times))
    if not readings:
        raise ValueError(f"{excerpt(values[furthest])} is no time, or not spelt as the others are")
    if len(zones) > 1 and not any(map(is_sorted, readings)):
        raise ValueError("its times go back, and their zones differ")
    return readings
