"""The turn schema as JSON Lines, a turn a line. Our predictions are such rows too."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt
from corefbench.formats.chats.tables import read_records
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.json_rows import JSON_ERRORS, convert_row, json_fault
from corefbench.formats.predictions import HEADER_KEY, split_header
from corefbench.formats.spool import by_dialogue
from corefbench.language.tokenizer import align_tokens, make_utterance
from corefbench.schema import (
    Dialogue,
    EmptyNode,
    Mention,
    Span,
    Turn,
    are_parts_of,
    join_tokens,
    span_text,
    token_span,
)


class _Mention(msgspec.Struct):
    start: int
    end: int
    entities: list[str | int] | None = None
    entity: str | int | None = None
    text: str | None = None
    entity_types: list[str] = []
    reference_types: list[str] = []
    head: Span | None = None
    parts: list[Span] = []
    empty_nodes: list[EmptyNode] = []
    split_antecedents: list[str] = []
    group: str | None = None


class _Row(msgspec.Struct):
    """A turn in which all that can be derived may be left out."""

    dialogue_id: str | int
    turn: int
    tokens: list[str] | None = None
    """Without them `text` is tokenized, and the mentions count characters."""
    mentions: list[_Mention] | None = None
    speaker: Any = None
    source_id: str | int | None = None
    domain: str = ""
    speakers: list[str] = []
    text: str | None = None
    token_offsets: list[tuple[int, int]] | None = None
    sentence_starts: list[int] | None = None
    empty_nodes: list[EmptyNode] = []
    dependencies: list[str] = []
    minimal_spans: bool = False


def read(source: Source, reading: ReadOptions) -> Contents:
    keys = source.keys
    # What `resolve` writes counts characters, so it is read as turns even when it is to be scored.
    if reading.role == "predictions" and "rewritten" not in keys:
        return Contents(predictions=split_header(source.path, source.stream_rows()))
    if reading.text_column and not keys & {"tokens", "mentions"}:
        return read_records(source, reading)
    rows = (row for row in source.stream_rows() if not _is_header(row[1]))
    first = [*islice(rows, 1)]
    own = {*first[0][1]} if first and isinstance(first[0][1], dict) else set()
    if (HEADER_KEY in keys or "mentions" in keys) and not own & {"tokens", "text"}:
        raise CorefbenchError(
            f"{source.path} holds predictions, which have no tokens, so it cannot be the gold. "
            "Are the two files swapped?"
        )
    return Contents(dialogues=_dialogues(source.path, chain(first, rows), reading.corpus))


def _is_header(row: Any) -> bool:
    return isinstance(row, dict) and bool(row.get(HEADER_KEY)) and row.get("dialogue_id") is None


def _records(path: Path, rows: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, _Row]]:
    """A row with `turns` is a whole dialogue, as `prepare` also writes them."""
    problems = Problems(f"{path} has rows of the wrong form")
    for line, row in rows:
        turns = row.get("turns") if isinstance(row, dict) and "turn" not in row else None
        try:
            if turns is None:
                yield line, convert_row(row, _Row)
            else:
                yield from ((line, turn) for turn in convert_row(turns, list[_Row]))
        except JSON_ERRORS as error:
            problems.add(f"line {line}: {json_fault(error)}")
            if not problems.hints and "missing required field" in str(error):
                problems.hint(f"For chats in JSON of another shape, pass {argument('select')}.")
        if problems.is_full:
            break
    problems.raise_if_any()


def _dialogues(path: Path, rows: Iterable[tuple[int, Any]], corpus: str) -> Iterator[Dialogue]:
    problems = Problems(f"{path} is not a valid file of turns")
    labelled = False

    def named() -> Iterator[tuple[str, tuple[int, _Row]]]:
        nonlocal labelled
        for line, row in _records(path, rows):
            labelled = labelled or bool(row.mentions)
            yield str(row.dialogue_id), (line, row)

    for name, records in by_dialogue(named(), tuple[int, _Row]):
        turns: dict[int, Turn | None] = {}
        for line, row in records:
            place = f"line {line}: {name} turn {row.turn}"
            if row.turn in turns:
                problems.add(f"{place} is repeated")
            if labelled and row.mentions is None:
                problems.add(
                    f"{place} lacks `mentions`, which other turns have. Write [] for none."
                )
            if row.speaker and not row.speakers:
                problems.add(f"{place} has `speaker`. The field is `speakers`, a list of names.")
            try:
                turns[row.turn] = _turn(row if row.tokens is not None else _tokenized(row), corpus)
            except ValueError as error:
                turns[row.turn] = None
                problems.add(f"{place}: {error}")
        gap = next((number for number in range(len(turns)) if number not in turns), None)
        if gap is not None:
            problems.add(f"{name} has no turn {gap}. Turns count from 0, without gaps.")
        ordered = [turn for _, turn in sorted(turns.items()) if turn]
        if not problems.count and _runs_past_its_end(ordered):
            problems.add(f"{name} has `parts` or `empty_nodes` past the dialogue's end")
        if problems.is_full:
            break
        if not problems.count:
            yield Dialogue(corpus, name, ordered)
    problems.raise_if_any()


def _runs_past_its_end(turns: list[Turn]) -> bool:
    before, total = 0, sum(len(turn.tokens) for turn in turns)
    for turn in turns:
        nodes = [*turn.empty_nodes, *(node for m in turn.mentions for node in m.empty_nodes)]
        places = [node.position for node in nodes] + [
            m.parts[-1][1] for m in turn.mentions if m.parts
        ]
        if not all(0 <= before + place <= total for place in places):
            return True
        before += len(turn.tokens)
    return False


def write(dialogues: Iterable[Dialogue]) -> Iterator[str]:
    for dialogue in dialogues:
        for turn in dialogue.turns:
            yield msgspec.json.encode(turn).decode() + "\n"


FORMAT = Format(
    title="turns or predictions as JSON Lines, whose rows have `dialogue_id`",
    recognises=lambda source: (
        source.keys & {HEADER_KEY, "dialogue_id"} and not {HEADER_KEY, "doc_key"} <= source.keys
    ),
    read=read,
    write=write,
)


def _tokenized(row: _Row) -> _Row:
    if row.text is None:
        raise ValueError("it has neither `text` nor `tokens`")
    if row.token_offsets or row.sentence_starts:
        raise ValueError("`token_offsets` and `sentence_starts` go with `tokens`")
    if row.empty_nodes or any(m.head or m.parts or m.empty_nodes for m in row.mentions or []):
        raise ValueError("`head`, `parts` and `empty_nodes` go with `tokens`")
    utterance = make_utterance(row.text, row.speakers, turn=row.turn)
    return replace(
        row,
        tokens=utterance.tokens,
        token_offsets=utterance.token_offsets,
        sentence_starts=utterance.sentence_starts,
        mentions=[_in_tokens(m, row.text, utterance.token_offsets) for m in row.mentions or []],
    )


def _in_tokens(mention: _Mention, text: str, offsets: list[tuple[int, int]]) -> _Mention:
    """Part of a word is widened to all of it only if `text` shows that the offsets are meant."""
    span = f"mention [{mention.start}, {mention.end})"
    unit = "Without `tokens`, offsets count characters, and ends are exclusive."
    if not 0 <= mention.start < mention.end <= len(text):
        raise ValueError(f"{span} is not a span of its {counted(len(text), 'character')}. {unit}")
    covered = text[mention.start : mention.end]
    if mention.text is not None and mention.text.strip() != covered.strip():
        raise ValueError(f"{span} covers {excerpt(covered)}, not {excerpt(mention.text)}. {unit}")
    start, end = token_span(offsets, mention.start, mention.end)
    words = span_text(text, offsets, start, end)
    if mention.text is None and words != covered.strip():
        raise ValueError(f"{span} covers {excerpt(covered)}, a part of {excerpt(words)}. {unit}")
    return replace(mention, start=start, end=end, text=None)


def _turn(row: _Row, corpus: str) -> Turn:
    tokens = row.tokens or []
    if row.text is None:
        text, offsets = join_tokens(tokens)
    else:
        text, offsets = row.text, row.token_offsets or align_tokens(row.text, tokens)
    bounds = [0, *(bound for pair in offsets for bound in pair), len(text)]
    if len(offsets) != len(tokens) or any(a > b for a, b in pairwise(bounds)):
        raise ValueError("`token_offsets` must give each token's place in `text`, in order")
    starts = row.sentence_starts or ([0] if tokens else [])
    if tokens and (starts[0] or any(a >= b for a, b in pairwise([*starts, len(offsets)]))):
        raise ValueError("`sentence_starts` must be rising token positions, the first of them 0")
    if row.dependencies and [cell.count("\t") for cell in row.dependencies] != [2] * len(tokens):
        raise ValueError("`dependencies` must give each token's HEAD, DEPREL and DEPS, with tabs")
    mentions = [_mention(mention, text, offsets) for mention in row.mentions or []]
    mentions.sort(key=lambda mention: (mention.start, mention.end))
    for one, other in pairwise(m for m in mentions if not (m.parts or m.empty_nodes)):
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
        tokens=tokens,
        token_offsets=offsets,
        sentence_starts=starts if tokens else [],
        mentions=mentions,
        empty_nodes=row.empty_nodes,
        dependencies=row.dependencies,
        minimal_spans=row.minimal_spans,
    )


def _mention(mention: _Mention, text: str, offsets: list[tuple[int, int]]) -> Mention:
    span = f"mention [{mention.start}, {mention.end})"
    start, end, nodes = mention.start, mention.end, mention.empty_nodes
    if not 0 <= start < end + bool(nodes) <= len(offsets) + bool(nodes):
        size = counted(len(offsets), "token")
        raise ValueError(f"{span} is not a span of its {size}. Ends are exclusive.")
    referents = mention.entities or ([] if mention.entity is None else [mention.entity])
    if not referents:
        raise ValueError(f"{span} has no entity")
    covered = span_text(text, offsets, start, end) if start < end else ""
    if mention.text is not None and "".join(mention.text.split()) != "".join(covered.split()):
        raise ValueError(f"{span} covers {excerpt(covered)}, not {excerpt(mention.text)}")
    made = Mention(
        start,
        end,
        covered,
        list(dict.fromkeys(map(str, referents))),
        mention.entity_types,
        mention.reference_types,
        mention.head,
        mention.parts,
        nodes,
        mention.split_antecedents,
        mention.group,
    )
    if not are_parts_of(made.parts, start):
        raise ValueError(f"{span} has `parts` that are not in order from its start")
    if made.head and not made.holds_its_head:
        raise ValueError(f"{span} has the `head` {[*made.head]}, which is no span within it")
    return made
