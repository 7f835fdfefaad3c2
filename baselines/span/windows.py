"""From turns to the encoder's input, and the spans that can be found in it."""

from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.span.settings import SpanSettings
from corefbench.schema import Turn, Utterance

# [CLS], [SEP], a speaker token and [SEP] surround a turn that is alone in its window.
_MARKERS = 4


class PieceSpan(NamedTuple):
    """Tokens `[start, end)` of a turn, which are pieces `first` to `last` of a part."""

    part: int
    start: int
    end: int
    first: int
    last: int
    turn: int
    speaker: int
    previous_speaker: int
    genre: int


@dataclass(frozen=True)
class Part:
    """A turn, or as much of a long turn as fits a window. Parts are numbered over the dialogue."""

    number: int
    turn: int
    speaker: int
    previous_speaker: int
    """The last other speaker before this turn, or -1."""
    genre: int
    tokens: range
    pieces: list[int]
    bounds: list[int]
    """Where each token's pieces start, and where the last one's end."""
    sentence_ends: list[int]

    def span(self, start: int, end: int) -> PieceSpan:
        """Place a span that starts in this part. If it runs on, its pieces stop with the part."""
        first = self.bounds[start - self.tokens.start]
        last = self.bounds[min(end, self.tokens.stop) - self.tokens.start] - 1
        facts = self.turn, self.speaker, self.previous_speaker, self.genre
        return PieceSpan(self.number, start, end, first, last, *facts)

    def spans(self, max_width: int) -> list[PieceSpan]:
        """List in order the spans that stay within a sentence."""
        spans = []
        for start in self.tokens:
            sentence_end = self.sentence_ends[bisect_right(self.sentence_ends, start)]
            last_end = min(start + max_width, sentence_end)
            spans += [self.span(start, end) for end in range(start + 1, last_end + 1)]
        return spans


@dataclass(frozen=True)
class Window:
    """One input of the encoder."""

    parts: Sequence[Part]
    pieces: list[int]
    speaker_tokens: list[int]
    """For each piece: 0, or the number from 1 of the speaker token that it is."""
    offsets: dict[int, int]
    """Where each part's pieces start, by its number."""


class DialogueReader:
    """Cuts one dialogue into parts, turn after turn, and lays parts out as windows."""

    def __init__(self, pieces: WordPieces, settings: SpanSettings) -> None:
        self._pieces = pieces
        self._settings = settings
        self._speakers: dict[frozenset[str], int] = {}
        self._speaker = self._previous_speaker = -1
        self._part_count = 0

    def read(self, turn: Turn | Utterance) -> list[Part]:
        """Return the next turn's parts: none if it is empty, several if it is too long."""
        speaker = self._speakers.setdefault(frozenset(turn.speakers), len(self._speakers))
        if speaker != self._speaker:
            self._speaker, self._previous_speaker = speaker, self._speaker
        genres = self._settings.genres
        genre = genres.index(turn.domain) + 1 if turn.domain in genres else 0
        pieces, bounds = self._pieces.of_tokens(turn.tokens)
        sentence_starts = set(turn.sentence_starts)
        parts = []
        start = 0
        while start < len(turn.tokens):
            stop = bisect_right(bounds, bounds[start] + self._settings.window - _MARKERS) - 1
            breaks = [token for token in range(start + 1, stop + 1) if token in sentence_starts]
            if breaks and stop < len(turn.tokens):
                stop = breaks[-1]
            parts.append(
                Part(
                    number=self._part_count,
                    turn=turn.turn,
                    speaker=speaker,
                    previous_speaker=self._previous_speaker,
                    genre=genre,
                    tokens=range(start, stop),
                    pieces=pieces[bounds[start] : bounds[stop]],
                    bounds=[bound - bounds[start] for bound in bounds[start : stop + 1]],
                    sentence_ends=[*breaks, stop],
                )
            )
            self._part_count += 1
            start = stop
        return parts

    def peek(self, turns: Sequence[Utterance]) -> list[Part]:
        """Return the parts that the next turns will have, and leave them unread."""
        reader = copy(self)
        reader._speakers = dict(self._speakers)
        return [part for turn in turns for part in reader.read(turn)]

    def latest_window(self, parts: Sequence[Part], ahead: Sequence[Part] = ()) -> Window:
        """Lay out the last part, after as many whole parts before it as fit.

        Parts from `ahead` follow it, as far as they fit half the room that it leaves.
        """
        online = self._settings.online_training
        room = self._settings.window - 2 - online
        sizes = [0, *accumulate(len(part.pieces) for part in ahead)]
        following = bisect_right(sizes, (room - len(parts[-1].pieces)) // 2) - 1
        room -= sizes[following]
        first = len(parts)
        while first and room >= len(parts[first - 1].pieces) + online:
            first -= 1
            room -= len(parts[first].pieces) + online
        return self._lay_out([*parts[first:], *ahead[:following]])

    def segments(self, parts: Sequence[Part], first_share: float = 1.0) -> list[Window]:
        """Lay out a dialogue as windows that do not overlap. The first is filled to a share."""
        capacity = self._settings.window - 2
        room = int(capacity * first_share)
        groups: list[list[Part]] = [[]]
        for part in parts:
            if len(part.pieces) > room:
                groups.append([])
                room = capacity
            groups[-1].append(part)
            room -= len(part.pieces)
        return [self._lay_out(group) for group in groups if group]

    def _lay_out(self, parts: Sequence[Part]) -> Window:
        pieces = [self._pieces.cls]
        speaker_at = {}
        offsets = {}
        for part in parts:
            if self._settings.online_training:
                if part is parts[-1]:
                    pieces.append(self._pieces.sep)
                number = part.speaker % self._settings.speaker_tokens + 1
                speaker_at[len(pieces)] = number
                pieces.append(self._pieces.of_token(str(number))[0])
            offsets[part.number] = len(pieces)
            pieces += part.pieces
        pieces.append(self._pieces.sep)
        return Window(parts, pieces, [speaker_at.get(i, 0) for i in range(len(pieces))], offsets)
