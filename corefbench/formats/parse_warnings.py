"""Bad records that a reader survives."""

from collections import Counter
from typing import TypeVar

import msgspec

from corefbench.errors import warn

_Record = TypeVar("_Record")


class ParseWarnings:
    """Counts the bad records of one source by kind, so that each kind costs one warning."""

    def __init__(self, source: object) -> None:
        self._source = source
        self._counts: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def add(self, kind: str, place: str, count: int = 1) -> None:
        """Count records. `kind` says what was wrong and what was done about it."""
        if count:
            self._counts[kind] += count
            self._first_places.setdefault(kind, place)

    def convert(self, value: object, shape: type[_Record], noun: str, place: str) -> _Record | None:
        """Return decoded JSON as a typed record, or count it as malformed and return None."""
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            self.add(f"malformed {noun} left out", f"{place}: {error}")
            return None

    def report(self) -> None:
        for kind, count in self._counts.items():
            warn(f"{self._source}: {kind}: {count:,} (first: {self._first_places[kind]})")
