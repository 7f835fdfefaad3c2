"""Explains the rows of a file that name a mention which the gold does not have."""

from collections import Counter
from collections.abc import Container

from corefbench.errors import Problems
from corefbench.schema import Place


class UnknownPlaces:
    """Collects the places that name nothing in the gold, to tell what most have in common."""

    def __init__(self) -> None:
        self._causes: Counter[str | None] = Counter()

    def add(self, place: Place, known: Container[Place], cause: str | None = None) -> None:
        turn, start, end = place
        if cause is None and (turn, start, end + 1) in known:
            cause = "Most of these would fit if they were one token longer. Are the ends inclusive?"
        elif cause is None and (turn - 1, start, end) in known:
            cause = "Most of these would fit a turn earlier. Are turns counted from 1, not from 0?"
        self._causes[cause] += 1

    def explain(self, problems: Problems) -> None:
        for cause, count in self._causes.items():
            if cause and count > self._causes.total() / 2:
                problems.hint(cause)
