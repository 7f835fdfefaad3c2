"""Making a turn of any spelling and length fit for a model."""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from msgspec.structs import replace

from corefbench.schema import GivenMention, Utterance

LONGEST_PART = 1024
"""In tokens. The turns of the corpora are far shorter."""


def composed(turn: Utterance) -> Utterance:
    """Join combining accents to their letters. The text and the offsets stay as given."""
    return replace(
        turn,
        tokens=[normalize("NFC", token) for token in turn.tokens],
        speakers=[normalize("NFC", speaker) for speaker in turn.speakers],
    )


class TurnPart(NamedTuple):
    offset: int
    """How many of the whole turn's tokens come before it."""
    turn: Utterance


def split_turn(turn: Utterance) -> list[TurnPart]:
    """Cut a long turn between sentences where it has any, and never inside a given mention."""
    size = len(turn.tokens)
    if size <= LONGEST_PART:
        return [TurnPart(0, turn)]
    sentence_starts = set(turn.sentence_starts)
    inside = {at for m in turn.mentions or [] for at in range(m.start + 1, m.end)}
    cuts = [0]
    for at in range(size):
        enough = LONGEST_PART // 2 if at in sentence_starts else LONGEST_PART
        if at - cuts[-1] >= enough and at not in inside:
            cuts.append(at)
    given: dict[int, list[GivenMention]] = {cut: [] for cut in cuts}
    for mention in turn.mentions or []:
        cut = cuts[bisect_right(cuts, mention.start) - 1]
        given[cut].append(replace(mention, start=mention.start - cut, end=mention.end - cut))
    return [
        TurnPart(
            start,
            replace(
                turn,
                tokens=turn.tokens[start:end],
                token_offsets=turn.token_offsets[start:end],
                sentence_starts=[at - start for at in range(start, end) if at in sentence_starts],
                mentions=None if turn.mentions is None else given[start],
            ),
        )
        for start, end in pairwise([*cuts, size])
    ]
