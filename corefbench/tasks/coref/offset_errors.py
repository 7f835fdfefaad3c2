"""Guesses which common mistake lies behind spans that do not fit."""

import numpy as np

from corefbench.arrays import Flags, Ints

_FEWEST_SPANS = 5


def cause_of_bad_spans(spans: Ints) -> str | None:
    """Name the one correction that would make every span fit its turn.

    A row is a span's start and end, then the offset and the length of its turn.
    """
    starts, ends, offsets, lengths = spans.T

    def fit(start_shift: int | Ints, end_shift: int | Ints) -> Flags:
        first, stop = starts + start_shift, ends + end_shift
        fits: Flags = (first >= 0) & (first < stop) & (stop <= lengths)
        return fits

    bad = int((~fit(0, 0)).sum())
    if not bad:
        return None
    share = f"{bad:,} of {len(spans):,} spans"
    if fit(0, 1).all():
        return f"{share} are empty. Are the ends inclusive? They must be exclusive."
    if fit(-1, -1).all() or fit(-1, 0).all():
        return f"{share} do not fit, and none starts at 0. Are tokens counted from 1, not from 0?"
    if fit(-offsets, -offsets).all():
        return f"{share} do not fit. Are offsets counted over the dialogue, not within the turn?"
    if fit(-offsets, 1 - offsets).all():
        return f"{share} do not fit. Are offsets counted over the dialogue, with inclusive ends?"
    if bad > max(len(spans) / 2, _FEWEST_SPANS):
        return f"{share} do not fit. Do the offsets count characters or word pieces, not tokens?"
    return None


def cause_of_near_misses(key: Ints, response: Ints, matched: int) -> str | None:
    """Notice spans that are valid but match the gold far better when moved by one token.

    Both sides are rows of start and end, counted over the whole corpus.
    """
    if len(response) < _FEWEST_SPANS or matched > len(response) / 4:
        return None
    scale = int(max(key.max(initial=0), response.max())) + 2
    gold = key[:, 0] * scale + key[:, 1]
    for start_shift, end_shift, question in [
        (0, 1, "ended one token later. Are the ends inclusive where they must be exclusive?"),
        (0, -1, "ended one token earlier. Are the ends exclusive where they must be inclusive?"),
        (-1, -1, "stood one token earlier. Are tokens counted from 1?"),
    ]:
        moved = (response[:, 0] + start_shift) * scale + response[:, 1] + end_shift
        would_match = int(np.isin(moved, gold).sum())
        if would_match > len(response) / 2:
            return (
                f"only {matched:,} of {len(response):,} predicted spans match the gold, and "
                f"{would_match:,} would if they {question}"
            )
    return None
