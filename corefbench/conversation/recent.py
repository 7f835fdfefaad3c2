"""The states of recent conversations, so that a request with one more turn costs one step."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TypeAlias

import msgspec

from corefbench.conversation.discourse import ResolvedTurn
from corefbench.conversation.live import Conversation

Said: TypeAlias = tuple[list[str], str]
"""A turn's speakers and its text."""


class RecentConversations:
    """A state is found by the hash of all that it has heard, so only by one who sends all of it."""

    def __init__(self, begin: Callable[[], Conversation], size: int) -> None:
        self._begin, self._size = begin, size
        self._states: dict[bytes, Conversation] = {}  # The longest unused comes first.
        self._lock = threading.Lock()

    def last_turn(self, turns: Sequence[Said]) -> ResolvedTurn:
        keys = [*accumulate(turns, _extended, initial=b"")]
        with self._lock:
            # It is taken out, so that no other request sees it change, or after it has failed.
            known = next((self._states.pop(k) for k in reversed(keys) if k in self._states), None)
        conversation = known or self._begin()
        for speakers, text in turns[len(conversation.turns) :]:
            conversation.say(speakers, text)
        last = conversation.turns[-1]
        with self._lock:
            self._states[keys[-1]] = conversation
            if len(self._states) > self._size:
                del self._states[next(iter(self._states))]
        return last


def _extended(key: bytes, turn: Said) -> bytes:
    return hashlib.sha256(key + msgspec.json.encode(turn)).digest()
