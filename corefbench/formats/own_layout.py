"""A file of any CoNLL format with only its coreference replaced, as shared tasks ask."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from corefbench.errors import counted, warn
from corefbench.formats import brackets, conll, conllu, conllua
from corefbench.formats.document import Document
from corefbench.formats.format import Source
from corefbench.formats.registry import recognise
from corefbench.formats.source import numbered_lines, read_blocks

_LAST_FIELD = re.compile(rb"(.*[ \t]|)([^ \t]+)([ \t]*)")
_WORD = re.compile(rb"\s*[0-9]+\s")
_NEW_DOCUMENT = re.compile(rb"\s*#\s*newdoc\b", re.IGNORECASE)
_DECLARATION = re.compile(rb"\s*#\s*global\.entity\b", re.IGNORECASE)
_COREFERENCE = re.compile(rb"(entity|splitante|split|bridge)=", re.IGNORECASE)
_UA_COLUMNS = re.compile(rb"\s*#\s*global\.columns\s*=(.*)", re.IGNORECASE)
_UA_LAYERS = [b"IDENTITY", b"BRIDGING", b"DISCOURSE_DEIXIS", b"REFERENCE", b"NOM_SEM"]

Rewriter = Callable[[Path, Sequence[Document]], Iterator[bytes]]
"""Takes a file, and all its documents in order, each with the mentions to write."""


def rewriter(path: Path, format: str | None) -> Rewriter | None:
    """Return the one for this file, unless it has none or another `format` is wanted."""
    found = recognise(Source(path)) if path.is_file() else None
    if found is conll.FORMAT and format in (None, "conll"):
        return _rewrite_conll
    if found is conllu.FORMAT and format in (None, "conllu"):
        return _rewrite_conllu
    if found is conllua.FORMAT and format in (None, "conllua"):
        return _rewrite_conllua
    return None


def _warn_of_plurals(documents: Sequence[Document]) -> None:
    if plurals := sum(len(document.plurals) for document in documents):
        warn(f"{counted(plurals, 'plural mention')} left out: this format cannot hold them.")


def _rewrite_conll(path: Path, documents: Sequence[Document]) -> Iterator[bytes]:
    _warn_of_plurals(documents)
    lines = [*conll.marked_lines(read_blocks(path))]
    rows = [line for line, is_row in lines if is_row]
    tab_counts = {row.count(b"\t") for row in rows if not row.endswith(b"\t")}

    def is_blank(row: bytes) -> bool:
        """LitBank leaves the last column blank where there is no mention."""
        return row.endswith((b"\t_\t", b"\t-\t")) and row.count(b"\t") in tab_counts

    none = b"_" if any(row.rstrip().endswith(b"_") for row in rows) else b"-"
    none = (
        b""
        if any(map(is_blank, rows)) and not any(r.endswith((b"-", b"_")) for r in rows)
        else none
    )
    cells = chain.from_iterable(brackets.write_brackets(document, str) for document in documents)
    for line, is_row in lines:
        if is_row and (fields := _LAST_FIELD.fullmatch(line)):
            cell = "|".join(next(cells)).encode()
            is_open = not none and is_blank(line)
            line = line + cell if is_open else fields[1] + (cell or none) + fields[3]
        yield line + b"\n"


def _rewrite_conllu(path: Path, documents: Sequence[Document]) -> Iterator[bytes]:
    """Empty nodes stay, without their mentions. Split antecedents and bridging name old ids."""
    _warn_of_plurals(documents)
    cells = chain.from_iterable(conllu.entity_cells(documents))
    declaration, is_declared = conllu.ENTITY_HEADER.encode() + b"\n", False
    for _, line in numbered_lines(read_blocks(path)):
        if _NEW_DOCUMENT.match(line):
            is_declared = True
            yield line + b"\n" + declaration
        elif _DECLARATION.match(line):
            continue
        elif not line.strip() or line.lstrip().startswith(b"#"):
            yield line + b"\n"
        else:
            if not is_declared:
                is_declared = True
                yield declaration
            row = line.rstrip()
            misc = row.rsplit(b"\t" if row.count(b"\t") == 9 else None, 1)[-1]
            kept = [a for a in misc.split(b"|") if a != b"_" and not _COREFERENCE.match(a.strip())]
            if _WORD.match(row) and (cell := next(cells)):
                kept.append(f"Entity={cell}".encode())
            yield row.removesuffix(misc) + (b"|".join(kept) or b"_") + b"\n"


def _rewrite_conllua(path: Path, documents: Sequence[Document]) -> Iterator[bytes]:
    """The other layers of anaphora name the old markables, so they are emptied."""
    conllua.warn_of_lost_referents(documents)
    cells = chain.from_iterable(map(conllua.identity_cells, documents))
    names = [b"ID", *[b""] * 9, *_UA_LAYERS]
    for _, line in numbered_lines(read_blocks(path)):
        if declared := _UA_COLUMNS.match(line):
            names = declared[1].upper().split()
        elif line.strip() and not line.lstrip().startswith(b"#"):
            tabbed = line.strip().split(b"\t")
            is_tabbed = len(tabbed) > names.index(b"IDENTITY") and all(map(bytes.strip, tabbed))
            row = dict(enumerate(tabbed if is_tabbed else line.split()))
            row |= {index: b"_" for index in row if names[index] in _UA_LAYERS}
            if row[names.index(b"ID")].strip().isdigit():
                row[names.index(b"IDENTITY")] = next(cells).encode() or b"_"
            line = (b"\t" if is_tabbed else b"  ").join(row.values())
        yield line + b"\n"
