"""CoNLL-UA, of CODI-CRAC and ARRAU: CoNLL-U with further columns, coreference in IDENTITY."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corefbench.errors import CorefbenchError, counted, excerpt, warn
from corefbench.formats.conll.brackets import CLOSE, OPEN, Bracket
from corefbench.formats.conll.rows import Rows
from corefbench.formats.conll.universal import NodeReader, read_comment
from corefbench.formats.conversion import documents_of
from corefbench.formats.document import Document, join_speakers
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.node_mentions import NodeMentions
from corefbench.formats.nodes import NO_HEAD, Part, word_node
from corefbench.formats.source import numbered_lines
from corefbench.schema import Dialogue

_SYNTAX = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
_LAYERS = "IDENTITY BRIDGING DISCOURSE_DEIXIS REFERENCE NOM_SEM"
_HEADER = f"# global.columns = {_SYNTAX} IDENTITY\n"
_DECLARED = re.compile(rb"^\s*#\s*global\.columns\s*=.*\bIDENTITY\b", re.IGNORECASE | re.MULTILINE)
_MENTION = re.compile(rb"\s\)*\(EntityID=", re.IGNORECASE)
_NEWDOC = re.compile(rb"#\s*newdoc", re.IGNORECASE)
_BRACKET = re.compile(r"\(([^()@]*)@?|(\))|.")
_MIN = re.compile(r"(\d{1,9})(?:[,-](\d{1,9}))?")
_NOT_REFERRING = ("-pseudo", "_pseudo")


def recognises(source: Source) -> bool:
    if _DECLARED.search(source.comments):
        return True
    line = source.first_line.strip()
    if not line[:1].isdigit() or b"# global.Entity" in source.comments:
        return False
    is_wide = len(line.split()) > 10 and line.count(b"\t") != 9
    return bool(_MENTION.search(source.head) or (is_wide and _NEWDOC.search(source.comments)))


def _column_names(declaration: str) -> list[str]:
    return (declaration.upper() or f"{_SYNTAX} {_LAYERS}").split()


def _features(text: str) -> dict[str, str]:
    """Files spell the names freely: `EntityID`, `EntityId`, `Markable_ID`."""
    pairs = (feature.partition("=") for feature in text.rstrip(")@").split("|"))
    return {name.lower().replace("_", ""): value for name, _, value in pairs}


def _parse(cell: str) -> Iterator[Bracket]:
    """Brackets have no id: a bare `)` closes the latest open mention."""
    for opened, closed in _BRACKET.findall(cell):
        if not (closed or _features(opened).get("entityid")):
            raise ValueError(
                f"IDENTITY is {excerpt(cell)}, not brackets such as "
                "(EntityID=1|MarkableID=markable_1 or )"
            )
        yield CLOSE if closed else OPEN, "", opened


class _Markable(NamedTuple):
    document: int
    line: int
    features: dict[str, str]
    parts: list[Part]

    @property
    def minimal_span(self) -> Part | None:
        """`Min` counts the document's words from 1. It must lie within one of the parts."""
        if not (found := _MIN.fullmatch(self.features.get("min", ""))):
            return None
        start, end = word_node(int(found[1]) - 1), word_node(int(found[2] or found[1]) - 1)
        fits = any(first <= start <= end <= last for first, last in self.parts)
        return (start, end) if fits else None


class _Reader(NodeReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "CoNLL-UA")
        self.semantics: list[tuple[int, bytes]] = []
        """The cells of NOM_SEM, with their lines."""

    def feed(self, rows: Rows, declaration: str) -> None:
        at = {name: index for index, name in enumerate(_column_names(declaration))}
        if missing := {"ID", "FORM", "IDENTITY"} - at.keys():
            self.problems.add(f"`# global.columns` names no column {min(missing)}")
            return
        fits = (rows.widths > max(at["ID"], at["FORM"], at["IDENTITY"])) & (rows.widths <= len(at))
        for width, line in np.column_stack([rows.widths, rows.lines])[~fits]:
            cause = "Has a word a space" if width > len(at) else "Is the line cut off"
            found = f"{counted(width, 'column')}, where {len(at)} are named"
            self.problems.add(f"line {line}: {found}. {cause}?")
        rows = rows.select(fits)
        _, is_node = self.add_nodes(rows, at["ID"], at["FORM"], at.get("DEPS"))
        is_marked = rows.filled(at["IDENTITY"])
        for line in rows.lines[is_marked & ~is_node]:
            self.problems.add(f"line {line}: IDENTITY belongs on words, not on their range")
        marked = rows.select(is_marked)
        self.brackets.add(marked.fields(at["IDENTITY"]), marked.lines, _parse)
        wide = rows.select(rows.widths > (column := at.get("NOM_SEM", len(at))))
        typed = wide.select(wide.filled(column))
        self.semantics += zip(typed.lines.tolist(), typed.fields(column), strict=True)

    def mentions(self, *, skip_unbalanced: bool) -> NodeMentions:
        """A `MarkableID` that was seen before adds a part."""
        paired = self.brackets.pair(self.outline.documents_at, skip_unbalanced=skip_unbalanced)
        nodes, texts = map(self.nodes_at, paired[:2]), [*map(str, self.brackets.details)]
        table = np.column_stack([paired.documents, paired.first_lines, paired.details, *nodes])
        found: dict[tuple[int, str | int], _Markable] = {}
        for document, line, detail, first, last in table.tolist():
            name = (features := _features(texts[detail])).get("markableid") or len(found)
            markable = found.setdefault((document, name), _Markable(document, line, features, []))
            if markable.features["entityid"] != features["entityid"]:
                self.problems.add(f"line {line}: {excerpt(name)} has two EntityIDs")
            markable.features.update(features | markable.features)
            markable.parts.append((first, last))
        self.problems.raise_if_any()
        kept = [
            m for m in found.values() if not m.features["entityid"].lower().endswith(_NOT_REFERRING)
        ]
        entities: dict[str, int] = {}
        rows = [
            (
                min(m.parts)[0],
                max(last for _, last in m.parts),
                entities.setdefault(m.features["entityid"], len(entities)),
                *(m.minimal_span or (NO_HEAD, NO_HEAD)),
            )
            for m in kept
        ]
        types = self._entity_types()
        return NodeMentions(
            table=np.array(rows, dtype=np.int64).reshape(-1, 5),
            documents=np.array([m.document for m in kept], dtype=np.int64),
            place=lambda row: f"line {kept[row].line}",
            entity_names=[*entities],
            entity_types=[types.get((m.document, m.features.get("markableid")), "") for m in kept],
            parts={row: m.parts for row, m in enumerate(kept) if len(m.parts) > 1},
            empty=self.empty,
            split_antecedents=[
                (m.document, entities[plural], entities[m.features["entityid"]])
                for m in kept
                for plural in m.features.get("elementof", "").split(",")
                if plural in entities
            ],
            stray_heads=[m.document for m in kept if "min" in m.features and not m.minimal_span],
            skipped=paired.unbalanced,
            splits_are_plurals=True,
            has_minimal_spans=True,
        )

    def _entity_types(self) -> dict[tuple[int, str | None], str]:
        """By document and `MarkableID`."""
        owners = self.outline.documents_at([line for line, _ in self.semantics]).tolist()
        return {
            (document, features.get("markableid")): features.get("entitytype", "")
            for document, (_, cell) in zip(owners, self.semantics, strict=True)
            for features in map(_features, cell.decode().split("(")[1:])
        }


def read(source: Source, reading: ReadOptions) -> Contents:
    reader, skip = _Reader(source.path), reading.skip_unsupported
    for rows, declaration in reader.sections(source.blocks, "global.columns"):
        reader.feed(rows, declaration)
    documents, mentions = reader.documents(), reader.mentions(skip_unbalanced=skip)
    return Contents(documents=mentions.onto(source.path, documents, skip_unsupported=skip))


def write(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    yield _HEADER
    documents = documents_of(dialogues)
    _warn_of_lost_referents(documents)
    for dialogue, document in zip(dialogues, documents, strict=True):
        name = " ".join(document.name.split())
        yield f"# newdoc id = {name}\n"
        rows = enumerate(zip(document.tokens, _identity_cells(document), strict=True), 1)
        for turn in dialogue.turns:
            if not turn.tokens:
                yield "# empty turn\n"
                continue
            yield f"# turn_id = {name}-t{turn.turn + 1}\n"
            yield f"# speaker = {join_speakers(turn.speakers)}\n"
            for index, (number, (token, cell)) in zip(range(len(turn.tokens)), rows, strict=False):
                word = re.sub(r"[\x00-\x20]", "_", token) or "_"
                gap = "\n" if index and index in turn.sentence_starts else ""
                yield f"{gap}{number}\t{word}\t_\t_\t_\t_\t_\t_\t_\t_\t{cell or '_'}\n"
            yield "\n"


def _warn_of_lost_referents(documents: Iterable[Document]) -> None:
    lost = left_out = 0
    for document in documents:
        for (_, _, entities), named in zip(document.plurals, _named(document), strict=True):
            lost += len(named) < len(entities)
            left_out += len(named) < 2
    if lost:
        warn(
            f"{counted(lost, 'plural mention')} lost a referent: conllua cannot name one that has "
            f"no mention of its own. Left out, for having fewer than two then: {left_out:,}."
        )


def _named(document: Document) -> list[frozenset[int]]:
    """Each plural's referents that have a mention, on which `ElementOf` can stand."""
    mentioned = frozenset(document.mentions[:, 2].tolist())
    return [mentioned.intersection(entities) for _, _, entities in document.plurals]


def _identity_cells(document: Document) -> list[str]:
    """Plural mentions with the same referents are one entity, of which each is an element."""
    groups: dict[frozenset[int], int] = {}
    mentions = document.mentions.tolist()
    unused = int(document.mentions[:, 2].max(initial=0)) + 1
    for (start, end, _), named in zip(document.plurals, _named(document), strict=True):
        if len(named) > 1:
            mentions.append([start, end, groups.setdefault(named, unused + len(groups))])
    element_of = defaultdict(list)
    for entities_of_group, group in groups.items():
        for entity in entities_of_group:
            element_of[entity].append(str(group + 1))
    cells = [""] * document.token_count
    open_ends: list[int] = []
    for index, (start, end, entity) in enumerate(sorted(mentions, key=lambda m: (m[0], -m[1])), 1):
        open_ends = [other for other in open_ends if other > start + 1]
        if open_ends and open_ends[-1] < end:
            raise CorefbenchError(
                f"{document.name}: two mentions cross at token {start}, which CoNLL-UA cannot "
                "express. Use the format jsonlines or turns."
            )
        open_ends.append(end)
        sets = f"|ElementOf={','.join(element_of.pop(entity))}" if entity in element_of else ""
        cells[start] += f"(EntityID={entity + 1}|MarkableID=markable_{index}{sets}"
        cells[end - 1] = cells[start] + ")" if end - start == 1 else ")" + cells[end - 1]
    return cells


def rewrite(source: Source, documents: Sequence[Document]) -> Iterator[bytes]:
    """The other layers of anaphora name the old markables, so they are emptied."""
    _warn_of_lost_referents(documents)
    cells, names = chain.from_iterable(map(_identity_cells, documents)), _column_names("")
    for _, line in numbered_lines(source.blocks):
        if (comment := read_comment(line))[0] == "global.columns":
            names = _column_names(comment[1])
        elif line.strip() and not line.lstrip().startswith(b"#"):
            tabbed = line.strip().split(b"\t")
            is_tabbed = len(tabbed) > names.index("IDENTITY") and all(map(bytes.strip, tabbed))
            row = dict(zip(names, tabbed if is_tabbed else line.split(), strict=False))
            row |= {name: b"_" for name in _LAYERS.split() if name in row}
            if row["ID"].strip().isdigit():
                row["IDENTITY"] = next(cells).encode() or b"_"
            line = (b"\t" if is_tabbed else b"  ").join(row.values())
        yield line + b"\n"


FORMAT = Format(
    title="CoNLL-UA, with the column IDENTITY",
    recognises=recognises,
    read=read,
    write=write,
    rewrite=rewrite,
)
