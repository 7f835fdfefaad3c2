"""A CoNLL-2012 or CoNLL-U file with only its coreference replaced, as shared tasks ask."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from corefbench.formats import brackets, conll, conllu
from corefbench.formats.document import Document
from corefbench.formats.format import Source
from corefbench.formats.registry import recognise
from corefbench.formats.source import numbered_lines, read_blocks

_LAST_FIELD = re.compile(rb"(.*[ \t]|)([^ \t]+)([ \t]*)")
_WORD = re.compile(rb"\s*[0-9]+\s")
_NEW_DOCUMENT = re.compile(rb"\s*#\s*newdoc\b", re.IGNORECASE)
_DECLARATION = re.compile(rb"\s*#\s*global\.entity\b", re.IGNORECASE)
_COREFERENCE = re.compile(rb"(entity|splitante|split|bridge)=", re.IGNORECASE)

Rewriter = Callable[[Path, Sequence[Document]], Iterator[bytes]]
"""Takes a file, and all its documents in order, each with the mentions to write."""


def rewriter(path: Path, format: str | None) -> Rewriter | None:
    """Return the one for this file, unless it has none or another `format` is wanted."""
    found = recognise(Source(path)) if path.is_file() else None
    if found is conll.FORMAT and format in (None, "conll"):
        return _rewrite_conll
    if found is conllu.FORMAT and format in (None, "conllu"):
        return _rewrite_conllu
    return None


def _rewrite_conll(path: Path, documents: Sequence[Document]) -> Iterator[bytes]:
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
