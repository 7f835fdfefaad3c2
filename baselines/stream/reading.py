"""Turning an utterance into the model's input: a header that says who speaks, then the words."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from corefbench.baselines.training.pieces import WordPieces
from corefbench.schema import Utterance

_NAME_WORD = re.compile(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![^\W_A-Z])")  # Also splits "AnnLee".
_MAX_NAME_WORDS = 4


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
        speaker = self._speaker(turn.speakers)
        label = speaker.name[0].title() if speaker.name else str(speaker.number)
        header = [self._pieces.sep, *self._pieces.of_token(label), *self._pieces.of_token(":")]
        pieces, bounds = self._pieces.of_tokens(turn.tokens)
        starts = sorted({0, *turn.sentence_starts})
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
