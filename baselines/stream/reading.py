"""Reading a turn: a header that says who speaks, then the words, and a summary of them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.turns import composed
from corefbench.schema import Utterance

_NAME_WORD = re.compile(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![^\W_A-Z])")  # Also splits "AnnLee".
_INITIAL = re.compile("[A-HJ-Z]")
_MAX_NAME_WORDS = 4
_COMMON = frozenset(
    {"that", "this", "what", "with", "have", "just", "know", "well", "yeah", "okay", "like"}
    | {"your", "there", "they", "about", "here", "right", "then", "when", "were", "really", "from"}
)
_HELLO = frozenset({"hi", "hello"})
_GOODBYE = frozenset({"bye", "goodbye", "goodnight"})
_REPLIES = frozenset({"yeah", "yes", "no", "okay", "ok", "sure"})
_SHORT = 5


@dataclass(frozen=True, slots=True)
class Speaker:
    """Who speaks a turn. People who speak together count as one speaker."""

    number: int
    name: tuple[str, ...]
    """Its words in lower case. Empty for a model that does not see names."""
    is_new: bool
    is_group: bool


@dataclass(frozen=True, slots=True)
class TurnInput:
    speaker: Speaker
    tokens: list[str]
    sentences: list[int]
    """The sentence of each token, counted within the turn."""
    pieces: list[int]
    bounds: list[int]
    """Token i has `pieces[bounds[i] : bounds[i + 1]]`. What precedes token 0 is the header."""
    scheme: int = 0
    """The number of the annotation scheme to follow."""


class Reader:
    """Reads the turns of one dialogue in order. Nothing after it sees an `Utterance`."""

    def __init__(self, pieces: WordPieces, *, names: bool, max_speakers: int, scheme: int) -> None:
        self._pieces = pieces
        self._names = names
        self.scheme = scheme
        self._max_speakers = max_speakers
        self._numbers: dict[frozenset[str], int] = {}  # The longest silent comes first.

    def read(self, turn: Utterance) -> TurnInput:
        turn = composed(turn)
        speaker = self._speaker(turn.speakers)
        label = speaker.name[0].title() if speaker.name else str(speaker.number)
        header = [self._pieces.sep, *self._pieces.of_token(label), *self._pieces.of_token(":")]
        pieces, bounds = self._pieces.of_tokens(turn.tokens)
        starts = sorted({0, *(at for at in turn.sentence_starts if not _is_inside_name(turn, at))})
        return TurnInput(
            speaker=speaker,
            tokens=turn.tokens,
            sentences=[bisect_right(starts, index) - 1 for index in range(len(turn.tokens))],
            pieces=header + pieces,
            bounds=[len(header) + bound for bound in bounds],
            scheme=self.scheme,
        )

    def _speaker(self, names: list[str]) -> Speaker:
        key = frozenset(names)
        is_new = key not in self._numbers
        if not is_new:
            number = self._numbers.pop(key)
        elif len(self._numbers) < self._max_speakers:
            number = len(self._numbers) + 1
        else:
            number = self._numbers.pop(next(iter(self._numbers)))
        self._numbers[key] = number
        is_group = len(key) > 1
        words = _NAME_WORD.findall(names[0]) if self._names and len(key) == 1 else []
        name = tuple(word.lower() for word in words[:_MAX_NAME_WORDS])
        return Speaker(number, name, is_new, is_group)


def _is_inside_name(turn: Utterance, at: int) -> bool:
    """No mention leaves its sentence, so none may start within "John F. Kennedy" or "Node.js"."""
    if not 1 < at < len(turn.tokens) or turn.tokens[at - 1] != ".":
        return False
    (_, word_end), (dot, dot_end), (start, _) = turn.token_offsets[at - 2 : at + 1]
    is_initial = bool(_INITIAL.fullmatch(turn.tokens[at - 2]))
    return word_end == dot and (is_initial or (dot_end == start and turn.tokens[at][0].islower()))


class Act(IntEnum):
    OTHER = 0
    BARE_GREETING = 1
    GREETING = 2
    FAREWELL = 3
    REPLY = 4


@dataclass(frozen=True, slots=True)
class TurnSummary:
    """What the model keeps of a turn as a whole. It hints at who answers whom."""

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
