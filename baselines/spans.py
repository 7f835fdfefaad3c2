"""What several models ask of a span of tokens."""

from collections.abc import Container, Sequence


class NestedSpans:
    """Spans `[start, end)` that may nest but not cross. Offer the best first."""

    def __init__(self) -> None:
        self._ends: dict[int, int] = {}  # Of the longest span from each start, and the other way.
        self._starts: dict[int, int] = {}

    def add(self, start: int, end: int) -> bool:
        """Take the span unless it crosses an earlier one, and say whether it was taken."""
        starts, ends = self._starts, self._ends
        if any(
            starts.get(at, at) < start or end < ends.get(at, at) for at in range(start + 1, end)
        ):
            return False
        ends[start] = max(end, ends.get(start, end))
        starts[end] = min(start, starts.get(end, start))
        return True


def is_set_off(tokens: Sequence[str], start: int, end: int, openers: Container[str]) -> bool:
    """Whether a span stands apart from its clause, as the name does in "Thanks, Ann."

    A word among `openers`, such as "hey", serves in place of the punctuation before it.
    """
    before = tokens[start - 1].lower() if start else ""
    after = tokens[end] if end < len(tokens) else ""
    is_open = before in openers or not any(map(str.isalnum, before))
    return is_open and not any(map(str.isalnum, after))
