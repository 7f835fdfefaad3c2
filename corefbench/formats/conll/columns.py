"""Which columns of CoNLL-2012 hold the words and the speakers: the usual ones, or those named."""

import re
from collections.abc import Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corefbench.arrays import Ints
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.conll.rows import Rows
from corefbench.formats.document import split_speakers

_SPEAKER_COLUMN = 9
_FILLERS = frozenset([b"-", b"_", b"*"])
_TAG = re.compile(rb"^\(.*\*|\*\)")
"""A bracket of a parse or a named entity."""
_NO_NAME = re.compile(rb"[*()]|^[0-9]+[.:][0-9]")
"""Such a bracket, or a time."""


def usual_word_column(widths: Ints) -> Ints:
    """The fourth, as in the shared task, or in narrower rows the one before coreference."""
    return np.minimum(np.maximum(widths - 2, 0), 3)


def named_columns(columns: str | Mapping[str, int] | None) -> dict[str, int]:
    """Count the user's columns from 0.

    >>> named_columns("word=2, Speaker=11")
    {'word': 1, 'speaker': 10}
    """
    if isinstance(columns, Mapping):
        columns = ",".join(f"{name}={number}" for name, number in columns.items())
    found: dict[str, int] = {}
    for part in str(columns).split(",") if columns else ():
        match = re.fullmatch(r"\s*(word|speaker)\s*=\s*([1-9][0-9]{0,3})\s*", part.lower())
        if not match or match[1] in found or int(match[2]) - 1 in found.values():
            raise CorefbenchError(
                f"{argument('columns', columns)} must give `word`, `speaker` or both a column of "
                "its own, counted from 1, as in word=2,speaker=11."
            )
        found[match[1]] = int(match[2]) - 1
    return found


class _Sentence(NamedTuple):
    line: int
    columns: list[list[bytes]]
    """But for coreference."""


class Columns:
    """Reads words and speakers for a system to see. Asks where the layout is in question."""

    def __init__(self, path: Path, named: dict[str, int]) -> None:
        self.path, self.named = path, named
        self.speakers: list[list[str]] = []
        """Of each sentence."""
        self._suspects: dict[str, _Sentence | None] = {}
        """The first sentence that suggests each thing, or None once another has ruled it out."""
        self._labels: dict[tuple[int, int], bytes] = {}
        self._after_speaker: set[tuple[int, bytes]] = set()

    def read(self, rows: Rows, starts: Ints, word_columns: Ints, documents: Ints) -> None:
        """`starts` has the first row of each sentence, and `documents` each one's document."""
        shown = range(min(int(rows.widths.max(initial=0)), max([11, *self.named.values()]) + 2))
        table = [rows.fields(np.minimum(column, rows.widths - 1)) for column in shown]
        widths, lines = rows.widths.tolist(), rows.lines.tolist()
        bounds = pairwise([*starts.tolist(), len(widths)])
        for (start, stop), document in zip(bounds, documents.tolist(), strict=True):
            width = min(widths[start:stop])
            own = _Sentence(lines[start], [column[start:stop] for column in table[: width - 1]])
            if width <= (last := max(self.named.values(), default=-1) + 1):
                raise CorefbenchError(
                    f"{self.path} line {own.line} starts a sentence of {width} columns, the last "
                    f"of them coreference, but {argument('columns')} names column {last}."
                )
            usual = _SPEAKER_COLUMN if width > _SPEAKER_COLUMN + 1 else None
            speaker = self.named.get("speaker") if self.named else usual
            names = [] if speaker is None else own.columns[speaker]
            is_litbank = rows.has_tabs and width > _SPEAKER_COLUMN  # Its last cell may be blank.
            if len({*names}) > 1 or not (names or is_litbank):
                self._check_widths(own.line, widths[start:stop])
            if "word" not in self.named:
                self._check_words(own, int(word_columns[start]), None if names else document)
            if names and "speaker" not in self.named:
                self._check_speakers(own, {*names} - _FILLERS)
            if speaker is not None and not rows.has_tabs:
                self._check_names(_Sentence(own.line, own.columns[speaker : speaker + 2]), width)
            self.speakers.append(split_speakers(b"".join(names[:1]).decode()))

    def _check_widths(self, line: int, widths: list[int]) -> None:
        usual = sorted(widths)[len(widths) // 2]
        if odd := [index for index, width in enumerate(widths) if width != usual]:
            raise CorefbenchError(
                f"{self.path} line {line + odd[0]} has {widths[odd[0]]} columns, and others of its "
                f"sentence have {usual}. Is a word blank, or does it hold a space? Put one tab "
                "between columns."
            )

    def _check_words(self, sentence: _Sentence, word: int, document: int | None) -> None:
        """Before the word come only numbers, ids, and labels that stay through a sentence.

        With no speaker elsewhere, they must stay through the `document`, or they may be that.
        """
        columns = sentence.columns
        for index, before in enumerate(columns[:word]):
            values = {*before} - _FILLERS
            if before != columns[word] and any(not re.search(rb"[0-9]", v) for v in values):
                if len(values) > 1:
                    raise self._uncertain("the words", sentence)
                label = before[0]
                if (
                    document is not None
                    and self._labels.setdefault((document, index), label) != label
                ):
                    raise self._uncertain("the speakers", sentence)
        if len(columns) > word + 1 and len(words := columns[word]) > 1:
            numbers = enumerate(words, int(words[0] == b"1"))
            self._note("the words", sentence, all(text == b"%d" % n for n, text in numbers))

    def _check_speakers(self, sentence: _Sentence, names: set[bytes]) -> None:
        if any(map(_TAG.search, names)):
            raise self._uncertain("the speakers", sentence)
        if names and len(sentence.columns[0]) > 1:
            self._note("the speakers", sentence, len(names) > 1)

    def _check_names(self, name: _Sentence, width: int) -> None:
        """Between spaces, a name's second word would fill the next column through a sentence."""
        after = {*chain(*name.columns[1:])}
        self._after_speaker |= {(width, value) for value in after}
        if any(not _NO_NAME.search(value) for value in after - _FILLERS):
            self._note("spaced names", name, len(after) == 1)

    def _note(self, suspicion: str, sentence: _Sentence, holds: bool) -> None:
        self._suspects[suspicion] = self._suspects.get(suspicion, sentence) if holds else None

    def finish(self) -> None:
        for what in ("the words", "the speakers"):
            if sentence := self._suspects.get(what):
                raise self._uncertain(what, sentence)
        if name := self._suspects.get("spaced names"):
            widths, values = map(set, zip(*self._after_speaker, strict=True))
            if len(values) > 1 and (len(widths) > 1 or "speaker" not in self.named):
                shown = excerpt(b" ".join(column[0] for column in name.columns).decode())
                otherwise = f" If it is no name, name the columns with {argument('columns')}."
                raise CorefbenchError(
                    f"{self.path} line {name.line}: spaces separate the columns, and seem to stand "
                    f"in a speaker's name too: {shown}. Use tabs between columns, or _ in names."
                    f"{otherwise * (len(widths) == 1)}"
                )

    def _uncertain(self, what: str, sentence: _Sentence) -> CorefbenchError:
        shown = [f"{n}={excerpt(own[0].decode(), 20)}" for n, own in enumerate(sentence.columns, 1)]
        return CorefbenchError(
            f"{self.path} does not have the columns of CoNLL-2012, so it is not certain which "
            f"holds {what}. Line {sentence.line} has:\n  {' '.join(shown)}\n"
            f"  Name them by number, as in {argument('columns', 'word=2,speaker=11')}. "
            "Leave out `speaker` if there is none."
        )
