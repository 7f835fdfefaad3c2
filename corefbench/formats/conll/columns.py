"""Which columns of CoNLL-2012 hold the words and the speakers: the usual ones, or those named."""

import re
from collections.abc import Mapping
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Ints
from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.formats.conll.rows import Rows
from corefbench.formats.document import split_speakers

_SPEAKER_COLUMN = 9
_FILLERS = frozenset([b"-", b"_", b"*"])
_TAG = re.compile(rb"^\(.*\*|\*\)")
"""A bracket of a parse or a named entity."""
_NO_NAME = re.compile(rb"[*()]|^[0-9]+[.:][0-9]")
"""Such a bracket, or a time."""
_SHOWN_COLUMNS = 14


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


class Columns:
    """Reads words and speakers for a system to see. Asks where the layout is in question."""

    def __init__(self, path: Path, named: dict[str, int]) -> None:
        self.path, self.named = path, named
        self.speakers: list[list[str]] = []
        """Of each sentence."""
        self._suspects: dict[str, tuple[int, list[bytes]]] = {}
        """The first row that suggests each thing, which another sentence may yet rule out."""
        self._ruled_out: set[str] = set()
        self._after_speaker: set[bytes] = set()
        self._spaced_widths: set[int] = set()

    def read(self, rows: Rows, starts: Ints, word_columns: Ints) -> None:
        """`starts` has the first row of each sentence."""
        shown = range(min(int(rows.widths.max(initial=0)), max([11, *self.named.values()]) + 2))
        table = [rows.fields(np.minimum(column, rows.widths - 1)) for column in shown]
        widths, lines = rows.widths.tolist(), rows.lines.tolist()
        for start, stop in pairwise([*starts.tolist(), len(widths)]):
            width, line = min(widths[start:stop]), lines[start]
            if width <= (last := max(self.named.values(), default=-1) + 1):
                raise CorefbenchError(
                    f"{self.path} line {line} starts a sentence of {width} columns, the last of "
                    f"them coreference, but {argument('columns')} names column {last}."
                )
            columns = [column[start:stop] for column in table[: width - 1]]
            usual = _SPEAKER_COLUMN if width > _SPEAKER_COLUMN + 1 else None
            speaker = self.named.get("speaker") if self.named else usual
            if speaker is not None or not rows.has_tabs or width <= _SPEAKER_COLUMN:
                self._check_widths(line, widths[start:stop], columns, speaker)
            if "word" not in self.named:
                self._check_words(line, columns, int(word_columns[start]), speaker)
            if speaker is not None and "speaker" not in self.named:
                self._check_speakers(line, columns, {*columns[speaker]} - _FILLERS)
            if speaker is not None and not rows.has_tabs:
                self._spaced_widths.add(width)
                self._check_names(line, columns[speaker : speaker + 2])
            label = b"" if speaker is None else columns[speaker][0]
            self.speakers.append(split_speakers(label.decode()))

    def _check_words(
        self, line: int, columns: list[list[bytes]], word: int, speaker: int | None
    ) -> None:
        """Before the word come only numbers, ids, and labels that stay through a sentence."""
        for before in columns[:word]:
            values = {*before} - _FILLERS
            if before != columns[word] and any(not re.search(rb"[0-9]", v) for v in values):
                if len(values) > 1:
                    raise self._uncertain("the words", line, [column[0] for column in columns])
                first = self._suspects.setdefault("label", (line, [c[0] for c in columns]))[1]
                if speaker is None and not self.named and before[0] not in first:
                    self._suspects.setdefault("speaker first", (line, []))
        if len(columns) > word + 1 and len(words := columns[word]) > 1:
            start = int(words[0] == b"1")
            counts = all(text == b"%d" % number for number, text in enumerate(words, start))
            self._note("counting words", counts, line, columns)

    def _check_speakers(self, line: int, columns: list[list[bytes]], names: set[bytes]) -> None:
        if any(map(_TAG.search, names)):
            raise self._uncertain("the speakers", line, [column[0] for column in columns])
        if names and len(columns[0]) > 1:
            self._note("changing speakers", len(names) > 1, line, columns)

    def _check_widths(
        self, line: int, widths: list[int], columns: list[list[bytes]], speaker: int | None
    ) -> None:
        """A blank word or a space in one shifts the columns. LitBank's blank last cell does not."""
        if min(widths) < max(widths) and (speaker is None or len({*columns[speaker]}) > 1):
            usual = sorted(widths)[len(widths) // 2]
            index = next(index for index, width in enumerate(widths) if width != usual)
            raise CorefbenchError(
                f"{self.path} line {line + index} has {widths[index]} columns, and others of its "
                f"sentence have {usual}. Is a word blank, or does it hold a space? Put one tab "
                "between columns."
            )

    def _check_names(self, line: int, name: list[list[bytes]]) -> None:
        """The second word of a name would stand in the next column, and stay through a sentence."""
        self._after_speaker |= (after := {*chain(*name[1:])})
        if any(not _NO_NAME.search(value) for value in after - _FILLERS):
            self._note("spaced names", len(after) == 1, line, name)

    def _note(self, suspicion: str, holds: bool, line: int, columns: list[list[bytes]]) -> None:
        if holds:
            self._suspects.setdefault(suspicion, (line, [column[0] for column in columns]))
        else:
            self._ruled_out.add(suspicion)

    def finish(self) -> None:
        suspects = {name: at for name, at in self._suspects.items() if name not in self._ruled_out}
        if "counting words" in suspects:
            raise self._uncertain("the words", *suspects["counting words"])
        if "changing speakers" in suspects:
            raise self._uncertain("the speakers", *suspects["changing speakers"])
        may_be_names = "speaker" not in self.named or len(self._spaced_widths) > 1
        if "spaced names" in suspects and may_be_names and len(self._after_speaker) > 1:
            line, name = suspects["spaced names"]
            otherwise = f" If it is no name, name the columns with {argument('columns')}."
            raise CorefbenchError(
                f"{self.path} line {line}: spaces separate the columns, and seem to stand in a "
                f"speaker's name too: {excerpt(b' '.join(name).decode())}. Use tabs between "
                f"columns, or _ in names.{otherwise * (len(self._spaced_widths) == 1)}"
            )
        if "speaker first" in suspects:
            warn(
                f"{self.path} line {suspects['speaker first'][0]}: a column before the word "
                "changes between sentences, and is not read. If it is the speaker, name the "
                f"columns, as in {argument('columns', 'word=2,speaker=1')}."
            )

    def _uncertain(self, what: str, line: int, row: list[bytes]) -> CorefbenchError:
        shown = [f"{n}={excerpt(f.decode(), 20)}" for n, f in enumerate(row[:_SHOWN_COLUMNS], 1)]
        return CorefbenchError(
            f"{self.path} does not have the columns of CoNLL-2012, so it is not certain which "
            f"holds {what}. Line {line} has:\n  {' '.join(shown)}\n"
            f"  Name them by number, as in {argument('columns', 'word=2,speaker=11')}. "
            "Leave out `speaker` if there is none."
        )
