"""What the model keeps of a turn as a whole. It hints at who answers whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

_COMMON = frozenset(
    {"that", "this", "what", "with", "have", "just", "know", "well", "yeah", "okay", "like"}
    | {"your", "there", "they", "about", "here", "right", "then", "when", "were", "really", "from"}
)
_HELLO = frozenset({"hi", "hello"})
_GOODBYE = frozenset({"bye", "goodbye", "goodnight"})
_REPLIES = frozenset({"yeah", "yes", "no", "okay", "ok", "sure"})
_SHORT = 5


class Act(IntEnum):
    OTHER = 0
    BARE_GREETING = 1
    GREETING = 2
    FAREWELL = 3
    REPLY = 4


@dataclass(frozen=True, slots=True)
class TurnSummary:
    words: frozenset[str] = frozenset()
    """Those that may carry a topic."""
    ending: int = 0
    length: int = 0
    act: Act = Act.OTHER


def summarise(tokens: Sequence[str]) -> TurnSummary:
    if not tokens:
        return TurnSummary()
    words = [token.lower() for token in tokens]
    topical = frozenset(word for word in words if len(word) > 3) - _COMMON
    return TurnSummary(topical, ending_of(words[-1]), len(words), _act(words))


def ending_of(last_token: str) -> int:
    """Return 1 for a question, 2 for an exclamation, 3 for a full stop and 4 for all else."""
    return 1 if "?" in last_token else 2 if "!" in last_token else 3 if last_token == "." else 4


def _act(words: list[str]) -> Act:
    # In a longer turn, "hey" mostly asks for attention.
    if len(words) <= _SHORT and not (_HELLO | {"hey"}).isdisjoint(words[:3]):
        return Act.BARE_GREETING
    if not _HELLO.isdisjoint(words):
        return Act.GREETING
    if not _GOODBYE.isdisjoint(words):
        return Act.FAREWELL
    return Act.REPLY if words[0] in _REPLIES else Act.OTHER
