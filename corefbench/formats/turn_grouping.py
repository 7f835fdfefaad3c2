"""Makes a dialogue's turns anew: one for each sentence, or for each run of one speaker."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument, counted, warn
from corefbench.formats.document import Document, source_document, with_source
from corefbench.schema import Dialogue, Mention, Turn

Grouping: TypeAlias = Literal["sentence", "speaker"]


def dialogues_of(path: Path, documents: Sequence[Document], corpus: str) -> Iterator[Dialogue]:
    """Keep the file's turns, except that a mention must lie within one."""
    joined = []
    for document in documents:
        dialogue = document.to_dialogue(corpus=corpus)
        joined += [document.name] * (len(document.turn_lengths) - len(dialogue.turns))
        yield dialogue
    if joined:
        warn(
            f"{path}: {counted(len(joined), 'turn')} joined to the one before, since a mention "
            f"runs across both; the first in {joined[0]}."
        )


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
    result = replace(dialogue, turns=[replace(t, turn=number) for number, t in enumerate(turns)])
    if source := source_document(dialogue):
        lengths, speakers = [len(t.tokens) for t in turns], [t.speakers for t in turns]
        return with_source(result, replace(source, turn_lengths=lengths, speakers=speakers))
    return result


def _sentences(turn: Turn) -> Iterator[Turn]:
    cuts = [
        start
        for start in turn.sentence_starts
        if start and not any(m.start < start < m.end for m in turn.mentions)
    ]
    if not cuts:
        yield turn
        return
    for start, end in pairwise([0, *cuts, len(turn.tokens)]):
        first, last = turn.token_offsets[start][0], turn.token_offsets[end - 1][1]
        yield replace(
            turn,
            text=turn.text[first:last],
            tokens=turn.tokens[start:end],
            token_offsets=[(a - first, b - first) for a, b in turn.token_offsets[start:end]],
            sentence_starts=[s - start for s in turn.sentence_starts if start <= s < end],
            mentions=[_moved(m, -start) for m in turn.mentions if start <= m.start < end],
        )


def _joined(turns: Sequence[Turn]) -> Turn:
    tokens: list[str] = []
    offsets, starts, mentions, position = [], [], [], 0
    for turn in turns:
        offsets += [(a + position, b + position) for a, b in turn.token_offsets]
        starts += [start + len(tokens) for start in turn.sentence_starts]
        mentions += [_moved(mention, len(tokens)) for mention in turn.mentions]
        tokens += turn.tokens
        position += len(turn.text) + 1
    return replace(
        turns[0],
        text=" ".join(turn.text for turn in turns),
        tokens=tokens,
        token_offsets=offsets,
        sentence_starts=starts,
        mentions=mentions,
    )


def _moved(mention: Mention, tokens: int) -> Mention:
    return replace(mention, start=mention.start + tokens, end=mention.end + tokens)
