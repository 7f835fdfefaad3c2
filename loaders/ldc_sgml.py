"""The markup of LDC's `.coref` files: SGML, a sentence a line, with COREF tags around tokens.

No real file was at hand when this was written, so whatever it does not know is an error.
"""

import re

from msgspec import Struct

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.conll.brackets import MAX_NESTING
from corefbench.formats.format import Source
from corefbench.schema import token_span

_TAG_START = re.compile(r"</?[A-Za-z]")
_TAG = re.compile(r"<(/?[A-Za-z]++)([^<>]*+)>")
_ATTRIBUTE = re.compile(r"""\s++(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_TOKEN = re.compile(r"[^ \t]+")
_NUMBER = re.compile(r"[0-9]{1,9}")
# SPEAKER says whom a chain refers to, not who is talking. It is gold, and is never read.
_COREF_ATTRIBUTES = {"ID", "TYPE", "SUBTYPE", "SPEAKER", "S_OFF", "E_OFF"}


class Line(Struct, frozen=True):
    """A sentence as written, with its traces and escapes."""

    part: int
    tokens: list[str]
    spans: list[tuple[int, int, str]]
    """Start, exclusive end and id of each identity mention."""


def parse_coref(source: Source) -> list[Line]:
    path, parser = source.path, _Parser()
    for number, text in enumerate(b"".join(source.blocks).decode().split("\n"), 1):
        try:
            parser.feed(text.strip())
        except ValueError as error:
            raise CorefbenchError(f"{path} line {number}: {error}") from error
    if parser.state != "done":
        cause = "is empty" if parser.state == "start" else "has no </DOC>. Is it cut off?"
        raise CorefbenchError(f"{path} {cause}")
    return parser.lines


# For each state, the tags that may stand on a line of their own, and the states they lead to.
_STRUCTURE = {
    "start": {"DOC": "document"},
    "document": {"TEXT": "text", "/DOC": "done"},
    "text": {"/TEXT": "document"},
    "done": {},
}


class _Parser:
    def __init__(self) -> None:
        self.state = "start"
        self.lines: list[Line] = []
        self._parts: set[int] = set()
        self._part = 0

    def feed(self, text: str) -> None:
        if not text:
            return
        allowed = _STRUCTURE[self.state]
        tag = _TAG.fullmatch(text)
        if tag and (name := tag[1].upper()) in allowed:
            self.state = allowed[name]
            if name == "TEXT":
                self._begin_part(_attributes(tag[2]))
        elif self.state == "text":
            self.lines.append(_sentence(text, self._part))
        else:
            expected = " or ".join(f"<{name}>" for name in allowed) or "nothing after </DOC>"
            raise ValueError(f"expected {expected}, found {excerpt(text)}")

    def _begin_part(self, attributes: dict[str, str]) -> None:
        self._part = _number(attributes, "PARTNO", default=len(self._parts))
        if self._part in self._parts:
            raise ValueError(f"part {self._part} is repeated")
        self._parts.add(self._part)


def _attributes(text: str) -> dict[str, str]:
    attributes = {}
    position = 0
    while match := _ATTRIBUTE.match(text, position):
        attributes[match[1].upper()] = match[2] or match[3] or match[4] or ""
        position = match.end()
    if rest := text[position:].strip():
        raise ValueError(f'{excerpt(rest)} is not an attribute such as ID="4"')
    return attributes


def _number(attributes: dict[str, str], name: str, *, default: int) -> int:
    if name not in attributes:
        return default
    if not _NUMBER.fullmatch(attributes[name]):
        raise ValueError(f"{name} is {excerpt(attributes[name])}, not a number")
    return int(attributes[name])


def _sentence(marked_up: str, part: int) -> Line:
    text, marks = _strip_tags(marked_up)
    offsets = [token.span() for token in _TOKEN.finditer(text)]
    spans = []
    for first, stop, attributes in marks:
        if unknown := sorted(attributes.keys() - _COREF_ATTRIBUTES):
            raise ValueError(f"COREF has the unknown attribute {excerpt(unknown[0])}")
        kind, entity = attributes.get("TYPE", "").upper(), attributes.get("ID")
        if kind not in ("IDENT", "APPOS") or not entity:
            raise ValueError('COREF needs an ID, and TYPE="IDENT" or TYPE="APPOS"')
        # Tokens must not depend on the annotation, so a part of a token widens to all of it.
        first += _number(attributes, "S_OFF", default=0)
        stop -= _number(attributes, "E_OFF", default=0)
        try:
            start, end = token_span(offsets, first, stop)
        except ValueError:
            raise ValueError(f"COREF {excerpt(entity)} covers no text") from None
        if kind == "IDENT":
            spans.append((start, end, entity))
    return Line(part, [text[start:end] for start, end in offsets], spans)


def _strip_tags(marked_up: str) -> tuple[str, list[tuple[int, int, dict[str, str]]]]:
    """Return the bare text, and each COREF's characters and attributes in the order they open."""
    pieces = []
    length = position = 0
    marks: list[tuple[int, int, dict[str, str]]] = []
    unclosed: list[int] = []
    while start := _TAG_START.search(marked_up, position):
        pieces.append(marked_up[position : start.start()])
        length += len(pieces[-1])
        tag = _TAG.match(marked_up, start.start())
        if tag is None or tag[1].upper() not in ("COREF", "/COREF"):
            found = tag.group() if tag else marked_up[start.start() :]
            raise ValueError(f"{excerpt(found)} is not <COREF ...>, </COREF> or </TEXT>")
        if tag[1].upper() == "COREF":
            unclosed.append(len(marks))
            marks.append((length, length, _attributes(tag[2])))
            if len(unclosed) > MAX_NESTING:
                raise ValueError(f"mentions are nested deeper than the limit of {MAX_NESTING:,}")
        elif unclosed:
            index = unclosed.pop()
            marks[index] = (marks[index][0], length, marks[index][2])
        else:
            raise ValueError("</COREF> closes a mention that is not open")
        position = tag.end()
    if unclosed:
        raise ValueError("a <COREF> is not closed on its line")
    return "".join([*pieces, marked_up[position:]]), marks
