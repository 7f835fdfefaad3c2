"""CorefUD CoNLL-U: ten columns, with brackets in the `Entity` attribute of the last."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from corefbench.errors import counted, excerpt
from corefbench.formats.conll.brackets import CLOSE, OPEN, Bracket, Paired, write_brackets
from corefbench.formats.conll.rows import Rows
from corefbench.formats.conll.universal import NodeReader, read_comment
from corefbench.formats.conversion import flatten, warn_of_plurals
from corefbench.formats.document import Document, join_speakers
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.node_mentions import NodeMentions
from corefbench.formats.nodes import NO_HEAD, STRIDE
from corefbench.formats.source import numbered_lines

_DECLARATION = "# global.Entity = eid-etype-head-other\n"
"""We fill in the id, and the head where it is known."""
_COLUMNS, _HEAD, _DEPS, _MISC = 10, 6, 8, 9
_ROW = re.compile(rb"\d+(?:[.-]\d+)?\s")
_WORD = re.compile(rb"\s*[0-9]+\s")
_ATTRIBUTE = re.compile(rb"[\n|](?:(entity|splitante|split)=([^|\n]*)|(e[nt]*i?t?y?)(?=\n))", re.I)
_COREFERENCE = re.compile(rb"(entity|splitante|split|bridge)=", re.IGNORECASE)
_FOREIGN = re.compile(rb"(?:^|\|)(?:(?:coref|cluster|mention)[\w.]*=|\(e?\d)", re.IGNORECASE)
_BRACKET = re.compile(r"(\(?)([^()]+)(\)?)|.")
_PIECE = re.compile(r"(.*)\[(\d{1,9})/(\d{1,9})\]")
_FAR = 10**9
"""Past all fields of a bracket, and all nodes of a mention."""


def recognises(source: Source) -> bool:
    line = source.first_line
    widths = (len(line.split()), line.strip().count(b"\t") + 1)
    return b"# global.Entity" in source.comments or bool(_ROW.match(line) and _COLUMNS in widths)


def _places(declaration: str) -> tuple[int, int, int]:
    """Where `# global.Entity` puts the id, the type and the head."""
    fields = declaration.lower().split("-")
    name, kind, head = (
        next((index for index, field in enumerate(fields) if field in names), _FAR)
        for names in (("eid", "grp"), ("etype", "entity"), ("head",))
    )
    return name % _FAR, _FAR if kind == name % _FAR else kind, head


def _parse(name_at: int, type_at: int, head_at: int, value: str) -> Iterator[Bracket]:
    """Read a value such as `e1)(e2-person-1)`. A closing bracket has the id alone."""
    for opens, text, closes in _BRACKET.findall(value) or [("", "", "")]:
        fields = text.split("-")
        count = len(fields)
        if not (opens or closes) or not (name := fields[name_at if name_at < count else 0]):
            raise ValueError(f"Entity={excerpt(value)} is not brackets such as (e1), (e1 or e1)")
        said = (
            fields[type_at] if type_at < count else "",
            fields[head_at] if head_at < count else "",
        )
        yield OPEN * bool(opens) + CLOSE * bool(closes), name, said


class _Reader(NodeReader):
    def __init__(self, path: Path, reading: ReadOptions) -> None:
        super().__init__(path, "CoNLL-U")
        self.path, self.reading = path, reading
        self.splits: list[tuple[int, str, str]] = []
        """A line, an entity, and one that it is made of."""
        self.trees: deque[bytes] = deque()
        self.foreign = ""

    def feed(self, rows: Rows, declaration: str) -> None:
        for width, line in np.column_stack([rows.widths, rows.lines])[rows.widths != _COLUMNS]:
            count = counted(width, "column")
            self.problems.add(f"line {line}: {count}, not {_COLUMNS}. Is the line cut off?")
        rows = rows.select(rows.widths == _COLUMNS)
        words, is_node = self.add_nodes(rows, id=0, form=1, deps=_DEPS)
        if self.reading.role != "predictions":
            self.trees.append(words.column(_HEAD, _DEPS + 1 - _HEAD))
        misc, lines = b"\n" + rows.column(_MISC), rows.lines.tolist()
        found = [*_ATTRIBUTE.finditer(misc)]
        ends = np.flatnonzero(np.frombuffer(misc, dtype=np.uint8) == ord("\n"))
        owners = np.searchsorted(ends, [match.end() for match in found]) - 1
        values, marked = [], []
        for row, (name, value, cut) in zip(
            owners.tolist(), map(re.Match.groups, found), strict=True
        ):
            if cut and b"Entity".startswith(cut):
                self.problems.add(f"line {lines[row]}: the Entity attribute is cut off")
            elif name and name.lower() == b"entity":
                values.append(value)
                marked.append(row)
            elif name:
                pairs = (pair.partition("<") for pair in value.decode().split(","))
                self.splits += [(lines[row], entity, part) for part, _, entity in pairs]
        for line in rows.lines[marked][~is_node[marked]]:
            self.problems.add(f"line {line}: Entity belongs on words, not on their range")
        self.brackets.add(values, rows.lines[marked], partial(_parse, *_places(declaration)))
        if not (self.brackets.names or self.foreign):
            said = zip(lines, misc.split(b"\n")[1:], strict=False)
            others = (
                f"line {n}: {excerpt(text.decode())}" for n, text in said if _FOREIGN.search(text)
            )
            self.foreign = next(others, "")

    def finish(self) -> list[Document]:
        if self.foreign and not self.brackets.names and self.reading.role != "corpus":
            self.problems.add(
                f"{self.foreign} looks like coreference, but no word has CorefUD's `Entity` "
                "attribute, which is what is read. Convert the file to CorefUD 1.0 or later."
            )
        documents = [
            replace(d, is_signed_by_sentence=True, dependencies=own.strip(b"_\t\n") and own)
            for d, own in zip(self.documents(), self.outline.by_document(self.trees), strict=True)
        ]
        skip = self.reading.skip_unsupported
        mentions = self._mentions(
            self.brackets.pair(self.outline.documents_at, skip_unbalanced=skip)
        )
        self.problems.raise_if_any()
        return mentions.onto(self.path, documents, skip_unsupported=skip)

    def _mentions(self, paired: Paired) -> NodeMentions:
        """A head counts from 1 among its mention's nodes, so nodes count over the file here."""
        node_lines, named = self.node_lines, self.brackets.names
        numbers = self.nodes_at(node_lines)
        first, last = (np.searchsorted(node_lines, lines) for lines in paired[:2])
        details: list[tuple[str, str]] = [*self.brackets.details]  # type: ignore[list-item]
        given = [(int(h[:9]) if h.isdecimal() else 0) or _FAR * bool(h) for _, h in details]
        head, entity = np.array(given, dtype=np.int64)[paired.details], paired.names.copy()
        head_node = np.where((head > 0) & (head <= last + 1 - first), first + head - 1, NO_HEAD)
        whole, parts = np.ones(len(first), dtype=np.bool_), {}
        for name, rows in self._discontinuous(paired):
            runs = [(int(first[row]), int(last[row])) for row in rows]
            nodes = sorted({node for start, end in runs for node in range(start, end + 1)})
            row, head[rows[0]] = rows[0], head[rows[-1]] or head[rows[0]]
            head_node[row] = nodes[head[row] - 1] if 0 < head[row] <= len(nodes) else NO_HEAD
            last[row], entity[row] = nodes[-1], named.setdefault(name, len(named))
            parts[row] = [(int(numbers[start]), int(numbers[end])) for start, end in runs]
            whole[rows[1:]] = False
        heads = np.where(head_node == NO_HEAD, NO_HEAD, numbers[head_node])
        place, lines = (np.cumsum(whole) - 1).tolist(), paired.first_lines[whole]
        owners = self.outline.documents_at([line for line, _, _ in self.splits]).tolist()
        typed = paired.details[whole].tolist() if self.reading.role == "corpus" else []
        return NodeMentions(
            table=np.column_stack([numbers[first], numbers[last], entity, heads, heads])[whole],
            documents=paired.documents[whole],
            place=lambda row: f"line {lines[row]}",
            entity_names=[*named],
            entity_types=[details[detail][0] for detail in typed],
            parts={place[row]: runs for row, runs in parts.items()},
            empty=self.empty,
            split_antecedents=[
                (owner, named[plural], named[antecedent])
                for owner, (_, plural, antecedent) in zip(owners, self.splits, strict=True)
                if plural in named and antecedent in named
            ],
            stray_heads=paired.documents[whole & (head > 0) & (heads == NO_HEAD)].tolist(),
            skipped=paired.unbalanced,
        )

    def _discontinuous(self, paired: Paired) -> Iterator[tuple[str, list[int]]]:
        """Yield the entity and the rows of each mention in pieces: `e1[1/2]`, then `e1[2/2]`."""
        pieces = {
            number: (found[1], int(found[2]), int(found[3]))
            for name, number in self.brackets.names.items()
            if name.endswith("]") and (found := _PIECE.fullmatch(name))
        }
        waiting: dict[tuple[int, str, int, int], list[list[int]]] = defaultdict(list)
        for row in np.flatnonzero(np.isin(paired.names, [*pieces])).tolist():
            name, place, total = pieces[int(paired.names[row])]
            document = int(paired.documents[row])
            earlier = waiting[document, name, place, total]
            rows = [*(earlier.pop(0) if earlier else ()), row]
            if place == total == len(rows):
                yield name, rows
            else:
                waiting[document, name, place + 1, total].append(rows)
        for (_, name, _, total), incomplete in waiting.items():
            for rows in incomplete:
                if not self.reading.skip_unsupported:
                    self.problems.add(
                        f"line {paired.first_lines[rows[0]]}: a discontinuous mention of "
                        f"{excerpt(name)} has {len(rows)} of its {total} pieces"
                    )
                yield name, rows


def read(source: Source, reading: ReadOptions) -> Contents:
    reader = _Reader(source.path, reading)
    for rows, declaration in reader.sections(source.blocks, "global.entity"):
        reader.feed(rows, declaration)
    return Contents(documents=reader.finish())


def _entity_cells(documents: Iterable[Document]) -> Iterator[list[str]]:
    """Yield each document's values of `Entity`, one for each word and empty where it has none."""
    entities_before = 0
    for document in documents:
        ids = {  # CorefUD wants them to be unique in the file.
            entity: f"e{entities_before + index}"
            for index, entity in enumerate(dict.fromkeys(document.mentions[:, 2].tolist()), 1)
        }
        entities_before += len(ids)
        heads = _head_fields(document)
        yield [*map("".join, write_brackets(document, ids.__getitem__, heads))]


def _head_fields(document: Document) -> list[str]:
    """For each mention, what follows its id. A head counts from 1 among the mention's nodes."""
    if not (nodes := document.nodes):
        return []
    first, head = nodes.mentions[: len(document.mentions), [0, 3]].T
    empty = np.array([*nodes.empty], dtype=np.int64)
    before = np.searchsorted(empty, head, side="right") - np.searchsorted(empty, first)
    places = head // STRIDE - first // STRIDE + 1 + before
    return ["" if node == NO_HEAD else f"--{n}" for node, n in zip(head, places, strict=True)]


def write(documents: Iterable[Document]) -> Iterator[str]:
    """Write a turn as one sentence, without syntax."""
    # To udapi every comment belongs to the next sentence, so the file must end with one.
    ordered = [*documents]
    last = max((i for i, document in enumerate(ordered) if document.token_count), default=None)
    if last is not None:
        ordered.append(ordered.pop(last))
    for document, cells in zip(ordered, _entity_cells(ordered), strict=True):
        yield f"# newdoc id = {' '.join(document.name.split())}\n{_DECLARATION}"
        yield from _sentences(document, cells)


def _sentences(document: Document, cells: Sequence[str]) -> Iterator[str]:
    # A slash in a sentence's id would name a zone of a parallel treebank.
    prefix = re.sub(r"[\s/]+", "_", document.name)
    tokens = [" ".join(re.split(r"[\x00-\x20]+", token)).strip(" ") for token in document.tokens]
    offsets = document.turn_offsets
    spoken = offsets.index(len(tokens))
    if trailing := len(document.turn_lengths) - spoken:
        yield f"# empty turns after = {trailing}\n"
    for turn in range(spoken):
        span = range(offsets[turn], offsets[turn + 1])
        if not span:
            yield "# empty turn\n"
            continue
        yield f"# sent_id = {prefix}-{turn + 1}\n"
        if document.speakers and document.speakers[turn]:
            yield f"# speaker = {join_speakers(document.speakers[turn])}\n"
        yield f"# text = {' '.join(tokens[span.start : span.stop])}\n"
        for index, token in enumerate(span, 1):
            misc = f"Entity={cells[token]}" if cells[token] else "_"
            yield f"{index}\t{tokens[token] or '_'}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n"
        yield "\n"


def rewrite(source: Source, documents: Sequence[Document]) -> Iterator[bytes]:
    """Empty nodes stay, without their mentions. Split antecedents and bridging name old ids."""
    warn_of_plurals(sum(len(document.plurals) for document in documents), "conllu")
    cells, is_declared = chain.from_iterable(_entity_cells(documents)), False
    for _, line in numbered_lines(source.blocks):
        row, key = line.rstrip(), read_comment(line)[0]
        if key.startswith("newdoc"):
            is_declared = True
            yield line + b"\n" + _DECLARATION.encode()
        elif not row or row.lstrip().startswith(b"#"):
            yield b"" if key == "global.entity" else line + b"\n"
        else:
            yield b"" if is_declared else _DECLARATION.encode()
            is_declared = True
            misc = row.rsplit(b"\t" if row.count(b"\t") == _MISC else None, 1)[-1]
            kept = [a for a in misc.split(b"|") if a != b"_" and not _COREFERENCE.match(a.strip())]
            if _WORD.match(row) and (cell := next(cells)):
                kept.append(f"Entity={cell}".encode())
            yield row.removesuffix(misc) + (b"|".join(kept) or b"_") + b"\n"


FORMAT = Format(
    title="CoNLL-U, with ten columns",
    recognises=recognises,
    read=read,
    write=lambda dialogues: write(flatten(dialogues, "conllu")),
    rewrite=rewrite,
)
