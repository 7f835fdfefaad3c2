"""CorefUD CoNLL-U: ten columns, with brackets in the `Entity` attribute of the last."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from corefbench.errors import Problems, argument, counted, excerpt, warn
from corefbench.formats import brackets
from corefbench.formats.document import UNNAMED, Document, flatten, join_speakers, split_speakers
from corefbench.formats.format import Contents, Format, Reading, Source
from corefbench.formats.source import numbered_lines

_COLUMNS = 10
_COMMENT = re.compile(
    rb"#\s*(newdoc(?:\s+id)?|global\.entity|speaker|empty turn)\s*(?:=(.*))?", re.IGNORECASE
)
_ENTITY = re.compile(rb"(?:^|\|)Entity=([^|]*)", re.IGNORECASE)
_BRACKET = re.compile(r"\(([^()]+)(\)?)|([^()]+)\)")
_PIECE = re.compile(r"\[(\d+)/\d+\]$")
_ROW = re.compile(rb"[\d.-]+\s")
_OTHER_ROW = re.compile(rb"\d+([-.])\d+")


def recognises(source: Source) -> bool:
    line = source.first_line
    widths = (len(line.split()), line.strip().count(b"\t") + 1)
    return b"# global.Entity" in source.comments or bool(_ROW.match(line) and _COLUMNS in widths)


def read(source: Source, reading: Reading) -> Contents:
    """With `skip_unsupported`, discontinuous and empty-node mentions are left out, not refused."""
    reader = _Reader(source.path, reading.skip_unsupported)
    for number, line in numbered_lines(source.blocks):
        reader.feed(number, line.strip())
        if reader.problems.is_full:
            break
    return Contents(documents=reader.finish())


def write(documents: Iterable[Document]) -> Iterator[str]:
    """Write a turn as one sentence, without syntax."""
    entities_before = 0
    for document in documents:
        name = " ".join(document.name.split())
        yield f"# newdoc id = {name}\n# global.Entity = eid-etype-head-other\n"
        # CorefUD wants ids that are unique in the file, and a head; ours is the first word.
        ids = {
            entity: f"e{entities_before + index}"
            for index, entity in enumerate(dict.fromkeys(document.mentions[:, 2].tolist()), 1)
        }
        entities_before += len(ids)
        cells = brackets.write_brackets(document, ids.__getitem__)
        tokens = [
            " ".join(re.split(r"[\x00-\x20]+", token)).strip(" ") for token in document.tokens
        ]
        offsets = document.turn_offsets
        for turn, length in enumerate(document.turn_lengths):
            span = range(offsets[turn], offsets[turn + 1])
            if not length:
                yield "# empty turn\n"
                continue
            yield f"# sent_id = {name.replace(' ', '_')}-{turn + 1}\n"
            if document.speakers and document.speakers[turn]:
                yield f"# speaker = {join_speakers(document.speakers[turn])}\n"
            yield f"# text = {' '.join(tokens[span.start : span.stop])}\n"
            for index, token in enumerate(span, 1):
                cell = re.sub(r"\(e\d+", r"\g<0>--1", "".join(cells[token]))
                misc = f"Entity={cell}" if cell else "_"
                yield f"{index}\t{tokens[token] or '_'}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n"
            yield "\n"


FORMAT = Format(
    title="CoNLL-U, with ten columns",
    recognises=recognises,
    read=read,
    write=lambda dialogues: write(flatten(dialogues, "conllu")),
)


def _parse_cell(cell: str) -> list[brackets.Bracket]:
    """Read a cell that `_Reader` has prefixed with the position of the id among its fields."""
    prefix, _, cell = cell.partition(":")
    found = []
    position = 0
    while match := _BRACKET.match(cell, position):
        opened, shut, closed = match.groups()
        fields = (opened or closed).split("-")
        name = fields[int(prefix) if int(prefix) < len(fields) else 0]
        found.append(
            (brackets.CLOSE if closed else brackets.SINGLE if shut else brackets.OPEN, name)
        )
        position = match.end()
    if position < len(cell) or not found or not all(name for _, name in found):
        raise ValueError(f"Entity={excerpt(cell)} is not brackets such as (e1), (e1 or e1)")
    return found


@dataclass(slots=True)
class _Draft:
    name: str
    line: int
    words: list[bytes] = field(default_factory=list)
    turn_lengths: list[int] = field(default_factory=list)
    speakers: list[list[str]] = field(default_factory=list)


class _Reader:
    def __init__(self, path: Path, skip_unsupported: bool) -> None:
        self.path = path
        self.skip_unsupported = skip_unsupported
        self.problems = Problems(f"{path} is not valid CoNLL-U")
        self.table = brackets.CellCodes(_parse_cell)
        self.cells: list[tuple[int, int, int, int]] = []
        self.drafts: list[_Draft] = []
        self.id_field = 0
        self.speakers: list[str] = []
        self.in_sentence = False

    def feed(self, number: int, line: bytes) -> None:
        if not line:
            self.in_sentence = False
        elif not line.startswith(b"#"):
            self._row(number, line)
        elif comment := _COMMENT.fullmatch(line):
            self._obey(number, comment[1].lower(), (comment[2] or b"").decode().strip())

    def _draft(self, number: int) -> _Draft:
        if not self.drafts:
            self._obey(number, b"newdoc", "")
        return self.drafts[-1]

    def _obey(self, number: int, key: bytes, value: str) -> None:
        if key.startswith(b"newdoc"):
            self.drafts.append(_Draft(value or f"{UNNAMED}{len(self.drafts) + 1}", number))
            self.in_sentence = False
        elif key == b"speaker":
            self.speakers = split_speakers(value)
        elif key == b"empty turn":
            self._draft(number).turn_lengths.append(0)
            self._draft(number).speakers.append([])
        else:
            fields = value.lower().split("-")
            self.id_field = next((i for i, f in enumerate(fields) if f in ("eid", "grp")), 0)

    def _row(self, number: int, line: bytes) -> None:
        fields = line.split(b"\t")
        if len(fields) != _COLUMNS:
            fields = line.split()
        if len(fields) != _COLUMNS:
            self.problems.add(
                f"line {number}: {counted(len(fields), 'column')}, not {_COLUMNS}. "
                "Is the line cut off?"
            )
            return
        draft = self._draft(number)
        index, word, misc = fields[0].strip(), fields[1].strip(), fields[-1].strip()
        is_word = index.isdigit()
        other = None if is_word else _OTHER_ROW.fullmatch(index)
        if not (is_word or other):
            self.problems.add(f"line {number}: {excerpt(index.decode())} is not a word number")
            return
        if is_word:
            if not self.in_sentence or index == b"1":
                draft.turn_lengths.append(0)
                draft.speakers.append(self.speakers)
                self.speakers, self.in_sentence = [], True
            draft.turn_lengths[-1] += 1
            draft.words.append(word)
        if b"Entity=".startswith(misc.rpartition(b"|")[2] or b"_"):
            self.problems.add(f"line {number}: the Entity attribute is cut off")
        elif misc != b"_" and (entity := _ENTITY.search(misc)):
            if other and other[1] == b"-":
                self.problems.add(f"line {number}: Entity belongs on words, not on their range")
            self._cell(number, entity[1], is_word)

    def _cell(self, number: int, cell: bytes, is_word: bool) -> None:
        """Words take the odd positions, which leaves the even ones for empty nodes between them."""
        position = 2 * len(self.drafts[-1].words) - is_word
        code = self.table[b"%d:%s" % (self.id_field, cell)]
        if code in self.table.faults:
            self.problems.add(f"line {number}: {self.table.faults[code]}")
        self.cells.append((code, len(self.drafts) - 1, position, number))

    def finish(self) -> list[Document]:
        self.problems.raise_if_any()
        cells = brackets.Cells(*np.array(self.cells, dtype=np.int64).reshape(-1, 4).T)
        mentions, owners, lines, _ = brackets.pair_brackets(self.path, self.table, cells)
        names = list(self.table.entity_numbers)
        pieces = [_PIECE.search(name) for name in names]
        is_piece = np.array([bool(piece) for piece in pieces], dtype=np.bool_)[mentions[:, 2]]
        is_first = np.array([not p or p[1] == "1" for p in pieces], dtype=np.bool_)[mentions[:, 2]]
        mentions[:, :2] //= 2
        is_empty = (mentions[:, 0] == mentions[:, 1]) & ~is_piece
        self._leave_out("discontinuous mention", lines[is_piece & is_first].tolist())
        self._leave_out("empty-node mention", lines[is_empty].tolist())
        self.problems.raise_if_any()
        kept = ~(is_piece | is_empty)
        found = brackets.Paired(mentions[kept], owners[kept], lines[kept])
        return [
            Document(
                name=draft.name,
                line=draft.line,
                turn_lengths=draft.turn_lengths,
                words=b"\n".join([*draft.words, b""]),
                mentions=spans,
                entity_names=names,
                speakers=draft.speakers,
            )
            for draft, spans in zip(
                self.drafts, found.settle(self.path, len(self.drafts)), strict=True
            )
        ]

    def _leave_out(self, kind: str, lines: list[int]) -> None:
        if not lines:
            return
        found = f"{counted(len(lines), kind)}, the first on line {lines[0]}"
        if self.skip_unsupported:
            warn(f"{self.path}: left out {found}.")
        else:
            self.problems.title = f"{self.path} has mentions that are not runs of words"
            self.problems.add(
                f"{found}. Pass {argument('skip_unsupported', True)} to leave them out."
            )
