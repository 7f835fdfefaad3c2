"""Errors and warnings that are addressed to the user."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SHOWN_PROBLEMS = 10
ENOUGH_PROBLEMS = 100


class CorefbenchError(Exception):
    """A fault in the user's input or set-up. The command line prints it without a traceback."""


class CorefbenchWarning(UserWarning):
    """Something that does not stop the work but may change what its result means."""


def warn(message: str) -> None:
    warnings.warn(message, CorefbenchWarning, stacklevel=2)


def _as_keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"{name}={value!r}"


_spellings: list[Callable[[str, object], str]] = [_as_keyword]


def argument(name: str, value: object = None) -> str:
    """Name an argument in a message, as the caller writes it. The command line makes it a flag.

    >>> argument("allow_missing", True), argument("split")
    ('allow_missing=True', '`split`')
    """
    return current_spelling()(name, value)


def current_spelling() -> Callable[[str, object], str]:
    return _spellings[-1]


@contextmanager
def spelling_arguments(spell: Callable[[str, object], str]) -> Iterator[None]:
    _spellings.append(spell)
    try:
        yield
    finally:
        _spellings.pop()


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return "1 turn" or "1,200 turns"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def excerpt(value: object, width: int = 60) -> str:
    """Quote a user's value for a message: short, on one line, control characters escaped."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 3] + "..."


class Problems:
    """Collects the faults of one input, so that one error can list the first several."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.count = 0
        self.shown: list[str] = []
        self.hints: list[str] = []

    def add(self, problem: str, *, always_shown: bool = False) -> None:
        self.count += 1
        if always_shown or len(self.shown) < SHOWN_PROBLEMS:
            self.shown.append(problem)

    @property
    def is_full(self) -> bool:
        """Whether a reader may stop: a file with this many faults is of the wrong kind."""
        return self.count >= ENOUGH_PROBLEMS

    def hint(self, likely_cause: str) -> None:
        """Add a line that is always shown, however many problems there are."""
        self.hints.append(likely_cause)

    def raise_if_any(self, kind: type[CorefbenchError] = CorefbenchError) -> None:
        if not self.count:
            return
        hidden = self.count - len(self.shown)
        lines = [*self.shown, *([f"and {hidden:,} more"] if hidden else []), *self.hints]
        at_least = "at least " if self.is_full else ""
        heading = f"{self.title} ({at_least}{counted(self.count, 'problem')})"
        raise kind("\n  ".join([heading, *lines]))
