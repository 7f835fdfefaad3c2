"""The coreference column of CoNLL-2012, and the marks that other dialects put in it."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from corefbench.arrays import Flags, Ints
from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt, warn
from corefbench.formats.conll.brackets import CLOSE, OPEN, Bracket, Brackets, Paired
from corefbench.formats.conll.columns import usual_word_column
from corefbench.formats.conll.rows import Rows

_BARE = "bare"
_PIECE = re.compile(r"(\(?)([^()|*]+)(\)?)|\||(.)")
_JOINT = re.compile(r"(?<=\))_|(?<=[0-9])_(?=\()")
"""Some tools put `_` between brackets, which scorer.pl passes over."""
_MARKS = {
    re.compile(r".+\[[0-9]+/[0-9]+\]"): "a piece of a discontinuous mention",
    re.compile(r"[0-9]+([,;+&][0-9]+)+"): "a mention of several entities",
}
_CRAFT_PIECE = re.compile(r"[0-9]+[a-z]{1,2}")
_NUMBERED = re.compile(rb"(\(\d+\)?|\d+\)|\|)+")


def parse_cell(field: str) -> list[Bracket]:
    """An id may also stand bare, as it does on a mention's inside in some files.

    >>> parse_cell("5|(6)")
    [(0, '5', 'bare'), (0, '6', None)]
    """
    *before, cell = field.split()
    if before and is_cell(before[-1].encode()):
        raise ValueError("the last column has a space between its brackets")
    if _NUMBERED.fullmatch((parted := _JOINT.sub("|", cell)).encode()):
        cell = parted
    pieces = _PIECE.findall(cell)
    if cell.strip("|") == "" or any(other for *_, other in pieces):
        raise ValueError(_no_cell(cell))
    return [
        (OPEN * bool(opens) + CLOSE * bool(closes), name, None if opens or closes else _BARE)
        for opens, name, closes, _ in pieces
        if name and cell not in ("-", "_")
    ]


def _no_cell(cell: str) -> str:
    return (
        f"the last column is {excerpt(cell)}, not coreference such as (1), (1, 1) or -. "
        "Is the line cut off, or the column missing?"
    )


def is_cell(text: bytes) -> bool:
    try:
        return all(detail != _BARE for *_, detail in parse_cell(text.decode()))
    except ValueError:
        return False


def bare_ids(brackets: Brackets, paired: Paired, problems: Problems) -> Flags:
    """Mark them. One adds nothing inside a mention of its entity, and is a fault elsewhere."""
    is_bare: Flags = paired.details == brackets.details.get(_BARE, -1)
    if not is_bare.any():
        return is_bare
    table = np.column_stack([paired.documents, paired.names, paired.first_lines, paired.last_lines])
    spans, names = defaultdict(list), [*brackets.names]
    for document, name, first, last in table[~is_bare].tolist():
        spans[document, name].append((first, last))
    for document, name, line, _ in table[is_bare].tolist():
        is_inside = any(first <= line <= last for first, last in spans[document, name])
        if not (is_inside or document in paired.unbalanced or problems.is_full):
            problems.add(f"line {line}: {_no_cell(names[name])}")
    return is_bare


def marked_ids(brackets: Brackets, paired: Paired, sentences: Ints, *, skip: bool) -> Flags:
    """Refuse the mentions whose id carries another dialect's mark, or mark them to be left out.

    `sentences` has the line where each of the file's sentences starts.
    """
    others = {number: name for name, number in brackets.names.items() if not name.isdigit()}
    meanings = {
        number: meaning
        for number, name in others.items()
        for pattern, meaning in _MARKS.items()
        if pattern.fullmatch(name)
    }
    rest = [number for number in others if number not in meanings]
    if len(others) < len(brackets.names) and all(_CRAFT_PIECE.fullmatch(others[n]) for n in rest):
        pieces = _only_within_a_sentence(rest, paired, sentences)
        meanings |= dict.fromkeys(pieces, "a piece of a discontinuous mention, as in CRAFT")
    marked: Flags = np.isin(paired.names, [*meanings])
    if marked.any():
        name, line = int(paired.names[marked][0]), paired.first_lines[marked][0]
        found = (
            f"{brackets.path} line {line}: the id {excerpt(others[name])} marks {meanings[name]}"
        )
        if not skip:
            raise CorefbenchError(
                f"{found}, which CoNLL-2012 cannot hold. If it is an entity's plain id, make it a "
                f"number. Else pass {argument('skip_unsupported', True)} to leave such spans out."
            )
        warn(f"{found}. Left out {counted(int(marked.sum()), 'such span')}.")
    return marked


def _only_within_a_sentence(names: list[int], paired: Paired, sentences: Ints) -> list[int]:
    """All of `names`, if one of them stands twice in a sentence and nowhere else, as pieces do."""
    chosen, found = np.isin(paired.names, names), defaultdict(list)
    numbers = np.searchsorted(sentences, paired.first_lines[chosen], side="right")
    for *key, number in zip(paired.documents[chosen], paired.names[chosen], numbers, strict=True):
        found[*key].append(number)
    return names if any(len(own) > len({*own}) == 1 for own in found.values()) else []


def refuse_other_column(path: Path, rows: Rows) -> None:
    """For a file whose last column has no mention: no column after the word may hold any."""
    width = int(rows.widths.max(initial=0))
    for column in range(int(usual_word_column(np.array(width))) + 1, width - 1):
        cells = {*rows.select(rows.widths > column).fields(column)} - {b"-", b"_"}
        if cells and all(map(_NUMBERED.fullmatch, cells)) and b"(" in b"".join(cells):
            raise CorefbenchError(
                f"{path} has no mention in its last column, and brackets such as "
                f"{excerpt(min(cells).decode())} in column {column + 1}. Move coreference last."
            )
