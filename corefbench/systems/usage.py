"""The counts that a system reports of its own work, such as requests and tokens."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from corefbench.errors import CorefbenchError, excerpt, warn

INVALID_ANSWERS = "invalid_answers"
NEARLY_ALL = 0.8
"""The share of invalid answers that stops a run."""
CACHED_REPLIES = "cached_replies"
_MOST = 10**15


def counter_of(system: object) -> Mapping[Any, Any] | None:
    usage = getattr(system, "usage", None)
    return usage if isinstance(usage, Mapping) else None


def whole_counts(usage: Mapping[Any, Any]) -> dict[str, int]:
    counts = {}
    for name, count in [*usage.items()]:
        if isinstance(name, str) and isinstance(count, Integral) and 0 <= int(count) <= _MOST:
            counts[name] = int(count)
        else:
            warn(f"the system's usage {excerpt(name)} is left out: it is no whole number from 0.")
    return counts


def total_usage(parts: Iterable[Mapping[str, int] | None]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)
    return dict(total)


class Meter:
    """Tells how far a system's running `usage` has grown since it was last asked."""

    def __init__(self, system: object) -> None:
        self._system = system
        self._last = self._read()
        self.declared = dict.fromkeys(self._last, 0)
        """The counts that it began with, which are reported even if they stay at zero."""

    def allow_fall(self) -> None:
        """A system may set its counts back as it begins a dialogue."""
        self._last &= self._read()

    def take(self) -> Counter[str]:
        before, self._last = self._last, self._read()
        if before - self._last:
            raise CorefbenchError("the system's `usage` fell. It must be a running total.")
        return self._last - before

    def _read(self) -> Counter[str]:
        return Counter(whole_counts(counter_of(self._system) or {}))
