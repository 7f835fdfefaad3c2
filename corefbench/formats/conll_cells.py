"""The coreference column of CoNLL-2012, and the marks that other dialects put in it."""

import re
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np

from corefbench.arrays import Ints
from corefbench.errors import CorefbenchError, Problems, argument, counted, excerpt, warn
from corefbench.formats import brackets
from corefbench.formats.conll_layout import default_word_column

_BRACKET = re.compile(r"\(([^()|*]+)(\)?)|([^()|*]+)\)|\|")
_BARE_ID = re.compile(r"[^()|*]+(?=\||$)")
_PIECE = re.compile(r"[0-9]+[a-z]{1,2}")
_MARKED = {
    re.compile(r".+\[[0-9]+/[0-9]+\]"): "a piece of a discontinuous mention",
    re.compile(r"[0-9]+([,;+&][0-9]+)+"): "a mention of several entities",
}
_ELSEWHERE = re.compile(rb"(\(\d+\)?|\d+\)|\|)+")


def parse_cell(cell: str, opened: Container[str] = ()) -> tuple[list[brackets.Bracket], list[str]]:
    """Return the brackets, and the ids among `opened` that stand bare, as on a mention's inside.

    >>> parse_cell("5|(6)", opened={"5"})
    ([(0, '6')], ['5'])
    """
    found, bare = [], []
    position = 0
    while position < len(cell):
        if match := _BRACKET.match(cell, position):
            if match[1]:
                found.append((brackets.SINGLE if match[2] else brackets.OPEN, match[1]))
            elif match[3]:
                found.append((brackets.CLOSE, match[3]))
        elif (match := _BARE_ID.match(cell, position)) and match[0] in opened:
            bare.append(match[0])
        else:
            break
        position = match.end()
    if position < len(cell) or not (found or bare):
        raise ValueError(
            f"the last column is {excerpt(cell)}, not coreference such as (1), (1, 1) or -. "
            "Is the line cut off, or the column missing?"
        )
    return found, bare


def is_cell(text: bytes) -> bool:
    try:
        return text in (b"-", b"_") or bool(parse_cell(text.decode()))
    except ValueError:
        return False


class CellTable(brackets.CellCodes):
    def __init__(self) -> None:
        super().__init__(self._parse)
        self.bare_ids: dict[int, list[str]] = {}
        """By the code of their cell."""

    def _parse(self, cell: str) -> list[brackets.Bracket]:
        found, bare = parse_cell(cell, self.entity_numbers)
        if bare:
            self.bare_ids[len(self) - 1] = bare
        return found


def refuse_stray_ids(
    path: Path, table: CellTable, cells: brackets.Cells, paired: brackets.Paired
) -> None:
    """A bare id adds nothing inside a mention of its entity. Outside, it means something else."""
    if not table.bare_ids:
        return
    spans: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for document, (start, end, entity) in zip(
        paired.documents.tolist(), paired.mentions.tolist(), strict=True
    ):
        spans.setdefault((document, entity), []).append((start, end))
    problems = Problems(f"{path} is not valid CoNLL-2012")
    rows = np.stack(cells, axis=1)[np.isin(cells.codes, [*table.bare_ids])]
    for code, document, token, line in rows.tolist():
        for name in table.bare_ids[code]:
            own = spans.get((document, table.entity_numbers[name]), [])
            if document not in paired.unbalanced and not any(a <= token < b for a, b in own):
                problems.add(f"line {line}: {excerpt(name)} has no brackets, and is in no mention")
        if problems.is_full:
            break
    problems.raise_if_any()


def _are_pieces(entities: list[int], paired: brackets.Paired, sentences: Ints) -> bool:
    """A mention has two pieces or more, in one sentence. An entity's mentions are anywhere."""
    chosen = np.isin(paired.mentions[:, 2], entities)
    found: dict[tuple[int, int], list[int]] = {}
    for document, entity, sentence in zip(
        paired.documents[chosen], paired.mentions[chosen, 2], sentences[chosen], strict=True
    ):
        found.setdefault((document, entity), []).append(sentence)
    return 2 * sum(len(own) > 1 and len({*own}) == 1 for own in found.values()) >= len(found)


def without_marked_ids(
    path: Path, names: Sequence[str], paired: brackets.Paired, sentences: Ints, *, skip: bool
) -> tuple[brackets.Paired, list[int]]:
    """Refuse or leave out the mentions whose id carries a mark. Return each one's document too.

    `sentences` has the number of each mention's sentence.
    """
    others = {number: name for number, name in enumerate(names) if not name.isdigit()}
    meanings = {
        number: meaning
        for number, name in others.items()
        for pattern, meaning in _MARKED.items()
        if pattern.fullmatch(name)
    }
    rest = [number for number in others if number not in meanings]
    if rest and len(others) < len(names) and all(_PIECE.fullmatch(names[n]) for n in rest):
        if _are_pieces(rest, paired, sentences):
            meanings |= dict.fromkeys(rest, "a piece of a discontinuous mention, as in CRAFT")
        else:
            warn(
                f"{path}: an id such as {excerpt(names[rest[0]])} is read as an entity of its own, "
                "and not as CRAFT's mark of a discontinuous mention."
            )
    if not meanings or not (marked := np.isin(paired.mentions[:, 2], [*meanings])).any():
        return paired, []
    entity, line = int(paired.mentions[marked, 2][0]), paired.lines[marked][0]
    found = f"{path} line {line}: the id {excerpt(names[entity])} marks {meanings[entity]}"
    if not skip:
        raise CorefbenchError(
            f"{found}, which CoNLL-2012 cannot hold. If it is an entity's plain id, make it a "
            f"number. Else pass {argument('skip_unsupported', True)} to leave such spans out."
        )
    warn(f"{found}. Left out {counted(int(marked.sum()), 'such span')}.")
    kept = paired._replace(
        mentions=paired.mentions[~marked],
        documents=paired.documents[~marked],
        lines=paired.lines[~marked],
    )
    return kept, paired.documents[marked].tolist()


def refuse_other_column(path: Path, block: bytes) -> None:
    """For a file whose last column has no mention: no column after the word may hold any."""
    rows = [row for row in map(bytes.split, block.splitlines()) if row and row[0][:1] != b"#"]
    width = max(map(len, rows), default=0)
    for column in range(default_word_column(width) + 1, width - 1):
        cells = {row[column] for row in rows if column < len(row)} - {b"-", b"_"}
        if cells and all(map(_ELSEWHERE.fullmatch, cells)) and b"(" in b"".join(cells):
            raise CorefbenchError(
                f"{path} has no mention in its last column, and brackets such as "
                f"{excerpt(min(cells).decode())} in column {column + 1}. Move coreference last."
            )
