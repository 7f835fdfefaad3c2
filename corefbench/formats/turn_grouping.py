"""Makes a dialogue's turns anew: one for each sentence, or for each run of one speaker."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import Literal, TypeAlias

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument
from corefbench.schema import Dialogue, Mention, Turn, span_text

Grouping: TypeAlias = Literal["sentence", "speaker"]


def regrouped(dialogue: Dialogue, by: Grouping | None) -> Dialogue:
    """Sentences that a mention crosses stay together. Turns without a speaker stay apart."""
    if by is None:
        return dialogue
    if by == "sentence":
        turns = [sentence for turn in dialogue.turns for sentence in _sentences(turn)]
    elif by == "speaker":
        runs = groupby(dialogue.turns, key=lambda turn: turn.speakers or turn.turn)
        turns = [_joined([*run]) for _, run in runs]
    else:
        raise CorefbenchError(f"{argument('turns')} must be sentence or speaker, not {by!r}.")
    return replace(dialogue, turns=[replace(t, turn=number) for number, t in enumerate(turns)])


def _sentences(turn: Turn) -> Iterator[Turn]:
    inside = {token for m in turn.plain_mentions for token in range(m.start + 1, m.end)}
    cuts = [start for start in turn.sentence_starts if start and start not in inside]
    return cut(turn, [0, *cuts, len(turn.tokens)]) if cuts else iter([turn])


def cut(turn: Turn, bounds: Sequence[int]) -> Iterator[Turn]:
    """Make a turn from each of these tokens to the next. A zero goes with its sentence."""

    def piece_of(token: int) -> int:
        return max(bisect_right(bounds, min(token, bounds[-1] - 1)) - 1, 0)

    mentions, empty, starts = defaultdict(list), defaultdict(list), turn.sentence_starts
    for m in turn.mentions:
        mentions[piece_of(m.start if m.start < m.end else m.empty_nodes[0].sentence)].append(m)
    for node in turn.empty_nodes:
        empty[piece_of(node.sentence)].append(node)
    for number, (start, end) in enumerate(pairwise(bounds)):
        offsets = turn.token_offsets[start:end]
        first, last = (offsets[0][0], offsets[-1][1]) if offsets else (0, 0)
        sentences = starts[bisect_left(starts, start) : bisect_left(starts, end)]
        piece = replace(
            turn,
            text=turn.text[first:last],
            tokens=turn.tokens[start:end],
            token_offsets=[(a - first, b - first) for a, b in offsets],
            sentence_starts=[token - start for token in sentences],
            dependencies=turn.dependencies[start:end],
            empty_nodes=[node.moved(-start) for node in empty[number]],
        )
        yield replace(piece, mentions=[_within(piece, m.moved(-start)) for m in mentions[number]])


def _within(turn: Turn, mention: Mention) -> Mention:
    end = min(mention.end, len(turn.tokens))
    has_words = mention.start < end
    text = span_text(turn.text, turn.token_offsets, mention.start, end) if has_words else ""
    return replace(mention, end=end, text=text)


def _joined(turns: Sequence[Turn]) -> Turn:
    tokens: list[str] = []
    offsets, starts, mentions, empty, position = [], [], [], [], 0
    for turn in turns:
        offsets += [(a + position, b + position) for a, b in turn.token_offsets]
        starts += [start + len(tokens) for start in turn.sentence_starts]
        mentions += [mention.moved(len(tokens)) for mention in turn.mentions]
        empty += [node.moved(len(tokens)) for node in turn.empty_nodes]
        tokens += turn.tokens
        position += len(turn.text) + 1
    is_parsed = all(len(turn.dependencies) == len(turn.tokens) for turn in turns)
    return replace(
        turns[0],
        text=" ".join(turn.text for turn in turns),
        tokens=tokens,
        token_offsets=offsets,
        sentence_starts=starts,
        mentions=mentions,
        empty_nodes=empty,
        dependencies=[*chain(*(turn.dependencies for turn in turns))] if is_parsed else [],
    )
