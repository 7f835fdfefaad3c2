"""Reads CoNLL-UA: its words, and the markables of IDENTITY."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from corefbench.errors import Problems, argument, counted, excerpt, warn
from corefbench.formats.brackets import MAX_NESTING
from corefbench.formats.document import Document
from corefbench.formats.format import ReadOptions
from corefbench.formats.node_mentions import NodeMentions
from corefbench.formats.nodes import MAX_EMPTY_RUN, NO_HEAD, EmptyNode, Part, empty_node, word_node
from corefbench.formats.outline import Outline, read_comment

_COLUMNS = (
    "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY BRIDGING DISCOURSE_DEIXIS "
    "REFERENCE NOM_SEM"
)
_ID = re.compile(r"\d+(?:([-.])\d+)?")
_BRACKET = re.compile(r"\(([^()@]*)@?|(\))|.")
_MIN = re.compile(r"(\d{1,9})(?:[,-](\d{1,9}))?")
_NOT_REFERRING = ("-pseudo", "_pseudo")


@dataclass(slots=True)
class _Markable:
    document: int
    line: int
    features: dict[str, str]
    parts: list[Part] = field(default_factory=list)


class Reader:
    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self.path, self.reading = path, reading
        self.problems = Problems(f"{path} is not valid CoNLL-UA")
        self.outline = Outline()
        self.columns = _COLUMNS.split()
        self.words: dict[int, list[str]] = defaultdict(list)
        self.empty: dict[int, dict[int, EmptyNode]] = defaultdict(dict)
        self.markables: dict[tuple[int, str | int], _Markable] = {}
        self.types: dict[tuple[int, str], str] = {}
        self.unclosed: list[tuple[_Markable, int, int]] = []
        """Each with the node and the line where this part of it opens."""
        self.unbalanced: list[tuple[int, int, str]] = []
        self.word_count = self.sentence = self.empty_run = 0
        self.in_sentence = False

    def feed(self, number: int, line: bytes) -> None:
        if not line:
            self.in_sentence = False
        elif not line.startswith(b"#"):
            self._row(number, line)
        elif comment := read_comment(line):
            self._comment(number, *comment)

    def _comment(self, number: int, key: str, value: str) -> None:
        if key == "global.columns":
            if missing := {"ID", "FORM", "IDENTITY"} - set(value.upper().split()):
                self.problems.add(f"line {number}: no column is named {min(missing)}")
            else:
                self.columns = value.upper().split()
        elif key.startswith("newdoc"):
            self._end_document()
        self.in_sentence &= not key.startswith(("newdoc", "turn_id"))
        self.outline.comment(number, self.word_count, key, value)

    def _end_document(self) -> None:
        for markable, _, line in self.unclosed:
            self.unbalanced.append((line, markable.document, "a mention is never closed"))
            markable.features["entityid"] = _NOT_REFERRING[0]
        self.unclosed.clear()

    def _row(self, number: int, line: bytes) -> None:
        fields = [part.strip() for part in line.split(b"\t")]
        if len(fields) <= self.columns.index("IDENTITY") or not all(fields):
            fields = line.split()
        row = dict(zip(self.columns, map(bytes.decode, fields), strict=False))
        if "IDENTITY" not in row or "FORM" not in row or len(fields) > len(self.columns):
            cause = "Has a word a space" if len(fields) > len(row) else "Is the line cut off"
            named = f"{counted(len(fields), 'column')}, where {len(self.columns)} are named"
            self.problems.add(f"line {number}: {named}. {cause}?")
        elif not (found := _ID.fullmatch(row.get("ID", ""))):
            self.problems.add(f"line {number}: {excerpt(row.get('ID'))} is not a word number")
        elif found[1] != "-":
            node = self._node(number, row, is_empty=bool(found[1]))
            document = len(self.outline.drafts) - 1
            if row["IDENTITY"] != "_":
                self._cell(number, document, node, row["IDENTITY"])
            for features in map(_features, row.get("NOM_SEM", "").split("(")[1:]):
                name = features.get("markableid", "")
                self.types[document, name] = features.get("entitytype", "")
        elif row["IDENTITY"] != "_":
            self.problems.add(f"line {number}: IDENTITY belongs on words, not on their range")

    def _node(self, number: int, row: dict[str, str], *, is_empty: bool) -> int:
        word = self.word_count - self.outline.draft(number, self.word_count).first_word
        document = len(self.outline.drafts) - 1
        if not self.in_sentence:
            self.sentence = word
        if is_empty:
            self.empty_run += 1
            if self.empty_run == MAX_EMPTY_RUN + 1:
                self.problems.add(f"line {number}: over {MAX_EMPTY_RUN} empty nodes in a row")
            node = empty_node(word, self.empty_run, starts_sentence=False)
            self.empty[document][node] = EmptyNode.of(self.sentence, row.get("DEPS", "_"))
            return node
        if not self.in_sentence:
            self.outline.sentence(number, self.word_count)
        self.words[document].append(row["FORM"] + "\n")
        self.word_count, self.empty_run, self.in_sentence = self.word_count + 1, 0, True
        return word_node(word)

    def _cell(self, number: int, document: int, node: int, cell: str) -> None:
        """A bare `)` closes the latest open mention. A `MarkableID` seen before adds a part."""
        for opened, closed in _BRACKET.findall(cell):
            if closed and self.unclosed:
                markable, first, _ = self.unclosed.pop()
                markable.parts.append((first, node))
            elif closed:
                self.unbalanced.append((number, document, "')' closes a mention that is not open"))
            elif not (features := _features(opened)).get("entityid"):
                self.problems.add(
                    f"line {number}: IDENTITY is {excerpt(cell)}, not brackets such as "
                    "(EntityID=1|MarkableID=markable_1 or )"
                )
                return
            else:
                name = features.get("markableid") or len(self.markables)
                markable = self.markables.setdefault(
                    (document, name), _Markable(document, number, features)
                )
                if markable.features["entityid"] != features["entityid"]:
                    self.problems.add(f"line {number}: {excerpt(name)} has two EntityIDs")
                markable.features = features | markable.features
                self.unclosed.append((markable, node, number))
                if len(self.unclosed) == MAX_NESTING + 1:
                    limit = f"the limit of {MAX_NESTING:,}"
                    self.problems.add(f"line {number}: mentions are nested deeper than {limit}")

    def finish(self) -> list[Document]:
        self._end_document()
        self._report_unbalanced()
        self.problems.raise_if_any()
        words = ["".join(self.words[index]).encode() for index in range(len(self.outline.drafts))]
        documents = self._mentions().onto(
            self.path,
            self.outline.documents(words, self.word_count),
            skip_unsupported=self.reading.skip_unsupported,
        )
        return [replace(d, splits_are_plurals=True) for d in documents]

    def _report_unbalanced(self) -> None:
        faults = [f"line {line}: {fault}" for line, _, fault in sorted(self.unbalanced)]
        if faults and self.reading.skip_unsupported:
            count = counted(len(faults), "unbalanced bracket")
            warn(f"{self.path}: left out {count}; {faults[0]}.")
        elif faults and not self.problems.count:
            for fault in faults:
                self.problems.add(fault)
            self.problems.hint(f"Pass {argument('skip_unsupported', True)} to leave them out.")

    def _mentions(self) -> NodeMentions:
        markables = [
            markable
            for markable in self.markables.values()
            if not markable.features["entityid"].lower().endswith(_NOT_REFERRING)
        ]
        entities: dict[str, int] = {}
        rows, strays = [], []
        for markable in markables:
            head = _minimal_span(markable)
            if head is None and "min" in markable.features:
                strays.append(markable.document)
            entity = entities.setdefault(markable.features["entityid"], len(entities))
            first, last = min(markable.parts)[0], max(last for _, last in markable.parts)
            rows.append((first, last, entity, *(head or (NO_HEAD, NO_HEAD))))
        return NodeMentions(
            table=np.array(rows, dtype=np.int64).reshape(-1, 5),
            documents=np.array([m.document for m in markables], dtype=np.int64),
            lines=np.array([m.line for m in markables], dtype=np.int64),
            entity_names=[*entities],
            entity_types=[
                self.types.get((m.document, m.features.get("markableid", "")), "")
                for m in markables
            ],
            parts={row: m.parts for row, m in enumerate(markables) if len(m.parts) > 1},
            empty=self.empty,
            split_antecedents=[
                (m.document, entities[plural], entities[m.features["entityid"]])
                for m in markables
                for plural in m.features.get("elementof", "").split(",")
                if plural in entities
            ],
            stray_heads=strays,
            skipped=[document for _, document, _ in self.unbalanced],
            has_minimal_spans=True,
        )


def _features(text: str) -> dict[str, str]:
    """Files spell the names freely: `EntityID`, `EntityId`, `Markable_ID`."""
    pairs = (feature.partition("=") for feature in text.rstrip(")@").split("|"))
    return {name.lower().replace("_", ""): value for name, _, value in pairs}


def _minimal_span(markable: _Markable) -> Part | None:
    """`Min` counts the document's words from 1. It must lie within one part of its mention."""
    if not (found := _MIN.fullmatch(markable.features.get("min", ""))):
        return None
    start, end = word_node(int(found[1]) - 1), word_node(int(found[2] or found[1]) - 1)
    fits = any(first <= start <= end <= last for first, last in markable.parts)
    return (start, end) if fits else None
