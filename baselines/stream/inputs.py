"""The arrays that the parts of the network take, whatever runs them."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corefbench.baselines.stream.features import FEATURE_COUNTS, VALUES, Features, Question
from corefbench.baselines.stream.markables import Kind, Markable
from corefbench.baselines.stream.memory import Occurrence
from corefbench.baselines.stream.reading import TurnInput

Numbers: TypeAlias = NDArray[np.int64]
CASES = 6


def candidate_spans(turn: TurnInput, max_width: int) -> Numbers:
    """List the spans that lie within a sentence, as rows of `[start, end)`."""
    sentences = np.array([*turn.sentences, *[-1] * max_width])
    lasts = np.arange(len(turn.tokens))[:, None] + np.arange(max_width)
    starts, extra = np.nonzero(sentences[lasts] == sentences[lasts[:, :1]])
    return np.stack([starts, starts + extra + 1], axis=1)


def _offsets(turns: Sequence[TurnInput]) -> list[int]:
    return [*accumulate((len(turn.pieces) for turn in turns[:-1]), initial=0)]


def piece_table(turns: Sequence[TurnInput]) -> Numbers:
    """Return the turns' pieces, their cases and their schemes: [3, pieces]."""
    own = [[t.pieces, _cases(t), [t.scheme] * len(t.pieces)] for t in turns]
    return np.hstack(own, dtype=np.int64)


def _cases(turn: TurnInput) -> list[int]:
    """Say for each piece how its token is capitalised, which an uncased encoder cannot see."""
    cases = [0] * turn.bounds[0]
    for index, token in enumerate(turn.tokens):
        if not token[:1].isupper():
            case = 1
        elif token == "I":
            case = 2
        elif index == 0 or turn.sentences[index] != turn.sentences[index - 1]:
            case = 3
        else:
            case = 4 if token.isupper() else 5
        cases += [case] * (turn.bounds[index + 1] - turn.bounds[index])
    return cases


def span_table(turns: Sequence[TurnInput], spans: Sequence[Numbers]) -> Numbers:
    """Return the pieces before, first in, last in and after each span, and its width less one."""
    columns = []
    for turn, own, offset in zip(turns, spans, _offsets(turns), strict=True):
        first, stop = (offset + np.array(turn.bounds)[own]).T
        # The next turn's header would be the future, so this turn's marks the end.
        after = np.where(stop < offset + len(turn.pieces), stop, offset)
        columns.append([first - 1, first, stop - 1, after, own[:, 1] - own[:, 0] - 1])
    return np.hstack(columns, dtype=np.int64)


def markable_table(turns: Sequence[TurnInput], markables: Sequence[list[Markable]]) -> Numbers:
    """Return the places of each one's first, last and head piece, and that piece itself."""
    rows = [
        [*(offset + at for at in markable.pieces), turn.pieces[markable.pieces[2]]]
        for turn, own, offset in zip(turns, markables, _offsets(turns), strict=True)
        for markable in own
    ]
    return np.array(rows, np.int64)


class LinkTables(NamedTuple):
    mention_features: Numbers
    """Like the next two, the rows of an embedding table that are to be summed for each."""
    entity_features: Numbers
    pair_features: Numbers
    owners: Numbers
    """The question of each candidate."""
    pairs: Numbers
    """The question, the candidate and the earlier occurrence of each pair: [3, pairs]."""


def link_tables(questions: Sequence[Question]) -> tuple[list[Any], LinkTables]:
    """Also return the vectors of the earlier occurrences. One is in many pairs, and comes once."""
    numbers: dict[Occurrence, int] = {}
    counts = [len(question.candidates) for question in questions]
    rows = [
        (index, offset + choice, numbers.setdefault(other, len(numbers)))
        for index, offset in enumerate(accumulate(counts[:-1], initial=-1))
        for choice, other, _ in questions[index].pairs
    ]
    kinds = np.array([question.markable.kind for question in questions])
    owners = np.arange(len(questions), dtype=np.int64).repeat(counts)
    pairs = np.array([*zip(*rows, strict=True)], np.int64).reshape(3, len(rows))
    return [other.vector for other in numbers], LinkTables(
        _entries("mention", [question.features for question in questions], kinds),
        _entries("entity", [row for q in questions for row in q.entity_features], kinds[owners]),
        _entries("pair", [pair[2] for q in questions for pair in q.pairs], kinds[pairs[0]]),
        owners,
        pairs,
    )


def table_size(table: str) -> int:
    return (1 + len(Kind)) * FEATURE_COUNTS[table] * VALUES


def _entries(table: str, rows: Sequence[Features], kinds: Numbers) -> Numbers:
    count = FEATURE_COUNTS[table]
    values = np.frombuffer(bytes(chain.from_iterable(map(dict.values, rows))), np.uint8)
    return (_starts(table)[kinds] + values.reshape(-1, 1, count)).reshape(-1, 2 * count)


@cache
def _starts(table: str) -> Numbers:
    """A feature has a general embedding, and one for the mention's kind: [kinds, 2, features]."""
    general, *specific = np.arange(0, table_size(table), VALUES).reshape(1 + len(Kind), -1)
    return np.array([[general, own] for own in specific], np.int64)
