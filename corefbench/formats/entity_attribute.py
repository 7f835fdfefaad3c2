"""Parses the values of CorefUD's `Entity`, such as `e1)(e2-person-1)`, many at once.

Nearly every value of a large file differs from all others, so they are handled as arrays.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from corefbench.arrays import Ints, ranges
from corefbench.formats.brackets import CLOSE, OPEN, SINGLE

_LEFT, _RIGHT, _END = b"()\n"
_ABSENT = 10**9


class Layout(NamedTuple):
    """Where `# global.Entity` puts the fields that we read."""

    name: int = 0
    type: int = _ABSENT
    head: int = _ABSENT

    @classmethod
    def of(cls, declaration: str) -> Self:
        fields = declaration.lower().split("-")
        name, kind, head = (
            next((index for index, field in enumerate(fields) if field in names), _ABSENT)
            for names in (("eid", "grp"), ("etype", "entity"), ("head",))
        )
        return cls(name % _ABSENT, kind, head)


class EntityValues:
    """The brackets of some values, in order. `layouts` has a row for each value."""

    def __init__(self, values: Sequence[bytes], layouts: Ints) -> None:
        self._bytes = np.frombuffer(b"\n".join([b"", *values, b""]), dtype=np.uint8)
        marks = np.flatnonzero(np.isin(self._bytes, [_LEFT, _RIGHT, _END]))
        before, after = self._bytes[marks[:-1]], self._bytes[marks[1:]]
        value, has_text = np.cumsum(before == _END) - 1, np.diff(marks) > 1
        is_bracket = (before == _LEFT) | (after == _RIGHT)
        is_faulty = (is_bracket != has_text) | ((before == _END) & (after == _END))
        self.value: Ints = value[is_bracket]
        """Which one each bracket is in."""
        self.kind = np.where(before != _LEFT, CLOSE, np.where(after == _RIGHT, SINGLE, OPEN))
        self.kind = self.kind[is_bracket]
        self._starts, self._ends = marks[:-1][is_bracket] + 1, marks[1:][is_bracket]
        self._dashes = np.append(np.flatnonzero(self._bytes == ord("-")), len(self._bytes))
        self._first_dash = np.searchsorted(self._dashes, self._starts)
        self._last_field = np.searchsorted(self._dashes, self._ends) - self._first_dash
        name, self._type, self._head = layouts[self.value].T
        # A closing bracket has the id alone, wherever the opening one has it.
        self._name = np.where(name > self._last_field, 0, name)
        start, end = self._bounds(self._name)
        self.faulty: list[int] = sorted({*value[is_faulty], *self.value[start == end]})

    def names(self) -> list[bytes]:
        return self._field(self._name)

    def heads(self) -> list[bytes]:
        return self._field(self._head)

    def types(self) -> list[bytes]:
        return self._field(np.where(self._type == self._name, _ABSENT, self._type))

    def _bounds(self, field: Ints) -> tuple[Ints, Ints]:
        """A field that a bracket lacks is empty."""
        dash = self._first_dash + np.minimum(field, self._last_field)
        end = np.minimum(self._dashes[dash], self._ends)
        start = np.where(dash > self._first_dash, self._dashes[dash - 1] + 1, self._starts)
        return np.where(field > self._last_field, end, start), end

    def _field(self, field: Ints) -> list[bytes]:
        start, end = self._bounds(field)
        joined = self._bytes[ranges(start, end + 1 - start)]
        joined[np.cumsum(end + 1 - start) - 1] = _END
        return joined.tobytes().split(b"\n")[:-1]
