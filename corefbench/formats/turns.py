"""The turn schema as JSON Lines, a turn a line. Our predictions are such rows too."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from corefbench.errors import CorefbenchError, Problems, counted, excerpt
from corefbench.formats.format import Contents, Format, Reading, Source
from corefbench.formats.json_rows import convert_rows
from corefbench.formats.predictions import HEADER_KEY, split_header
from corefbench.language.tokenizer import align_tokens
from corefbench.schema import Dialogue, Mention, Turn, join_tokens, stretch


class _Mention(msgspec.Struct):
    start: int
    end: int
    entities: list[str | int]
    text: str | None = None
    entity_types: list[str] = []
    reference_types: list[str] = []


class _Row(msgspec.Struct):
    """A turn in which all that can be derived may be left out."""

    dialogue_id: str | int
    turn: int
    tokens: list[str]
    mentions: list[_Mention] | None = None
    speaker: Any = None
    source_id: str | int | None = None
    domain: str = ""
    speakers: list[str] = []
    text: str | None = None
    token_offsets: list[tuple[int, int]] | None = None
    sentence_starts: list[int] | None = None


def read(source: Source, reading: Reading) -> Contents:
    if reading.role == "predictions":
        return Contents(predictions=split_header(source.path, source.stream_rows()))
    if HEADER_KEY in source.keys or ("tokens" not in source.keys and "mentions" in source.keys):
        raise CorefbenchError(
            f"{source.path} holds predictions, which have no tokens, so it cannot be the gold. "
            "Are the two files swapped?"
        )
    return Contents(dialogues=_dialogues(source.path, source.rows, reading.corpus))


def _dialogues(path: Path, rows: Iterable[tuple[int, Any]], corpus: str) -> list[Dialogue]:
    problems = Problems(f"{path} is not a valid file of turns")
    found: dict[str, dict[int, Turn | None]] = {}
    records = convert_rows(path, rows, _Row)
    labelled = any(row.mentions for _, row in records)
    for line, row in records:
        turns = found.setdefault(str(row.dialogue_id), {})
        place = f"line {line}: {row.dialogue_id} turn {row.turn}"
        if row.turn in turns:
            problems.add(f"{place} is repeated")
        if labelled and row.mentions is None:
            problems.add(f"{place} lacks `mentions`, which other turns have. Write [] for none.")
        if row.speaker and not row.speakers:
            problems.add(f"{place} has `speaker`. The field is `speakers`, a list of names.")
        try:
            turns[row.turn] = _turn(row, corpus)
        except ValueError as error:
            turns[row.turn] = None
            problems.add(f"{place}: {error}")
    for name, turns in found.items():
        gap = next((number for number in range(len(turns)) if number not in turns), None)
        if gap is not None:
            problems.add(f"{name} has no turn {gap}. Turns count from 0, without gaps.")
    problems.raise_if_any()
    return [
        Dialogue(corpus, name, [turn for _, turn in sorted(turns.items()) if turn])
        for name, turns in found.items()
    ]


def write(dialogues: Iterable[Dialogue]) -> Iterator[str]:
    for dialogue in dialogues:
        for turn in dialogue.turns:
            yield msgspec.json.encode(turn).decode() + "\n"


FORMAT = Format(
    title="turns or predictions as JSON Lines, whose rows have `dialogue_id`",
    recognises=lambda source: source.keys & {HEADER_KEY, "dialogue_id"},
    read=read,
    write=write,
)


def _turn(row: _Row, corpus: str) -> Turn:
    if row.text is None:
        text, offsets = join_tokens(row.tokens)
    else:
        text, offsets = row.text, row.token_offsets or align_tokens(row.text, row.tokens)
    bounds = [0, *(bound for pair in offsets for bound in pair), len(text)]
    if len(offsets) != len(row.tokens) or any(a > b for a, b in pairwise(bounds)):
        raise ValueError("`token_offsets` must give each token's place in `text`, in order")
    starts = row.sentence_starts or ([0] if row.tokens else [])
    if row.tokens and (starts[0] or any(a >= b for a, b in pairwise([*starts, len(offsets)]))):
        raise ValueError("`sentence_starts` must be rising token positions, the first of them 0")
    mentions = [_mention(mention, text, offsets) for mention in row.mentions or []]
    mentions.sort(key=lambda mention: (mention.start, mention.end))
    for one, other in pairwise(mentions):
        if (one.start, one.end) == (other.start, other.end):
            raise ValueError(
                f"mention [{one.start}, {one.end}) is listed twice. "
                "A plural mention is listed once, with all its entities."
            )
    return Turn(
        corpus=corpus,
        dialogue_id=str(row.dialogue_id),
        turn=row.turn,
        source_id=str(row.turn if row.source_id is None else row.source_id),
        domain=row.domain,
        speakers=row.speakers,
        text=text,
        tokens=row.tokens,
        token_offsets=offsets,
        sentence_starts=starts if row.tokens else [],
        mentions=mentions,
    )


def _mention(mention: _Mention, text: str, offsets: list[tuple[int, int]]) -> Mention:
    span = f"mention [{mention.start}, {mention.end})"
    if not 0 <= mention.start < mention.end <= len(offsets):
        size = counted(len(offsets), "token")
        raise ValueError(f"{span} is not a span of its {size}. Ends are exclusive.")
    if not mention.entities:
        raise ValueError(f"{span} has no entity")
    covered = stretch(text, offsets, mention.start, mention.end)
    if mention.text is not None and "".join(mention.text.split()) != "".join(covered.split()):
        raise ValueError(f"{span} covers {excerpt(covered)}, not {excerpt(mention.text)}")
    entities = list(dict.fromkeys(map(str, mention.entities)))
    return Mention(
        mention.start, mention.end, covered, entities, mention.entity_types, mention.reference_types
    )
