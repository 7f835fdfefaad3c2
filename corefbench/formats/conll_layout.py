"""Which columns of a CoNLL file hold the words and the speakers. It is checked, never guessed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from statistics import median_high

from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.formats.document import split_speakers

WORD_COLUMN = (0, 0, 0, 1, 2, 3)
"""By the number of columns. Rows of five or more have the word fourth, as in the shared task."""
_SPEAKER_COLUMN = 9
_FILLERS = frozenset([b"", b"-", b"_", b"*"])
_DIGIT = re.compile(rb"[0-9]")
_NO_NAME = re.compile(rb"[*()]|^[0-9]+[.:][0-9]")
"""Brackets of a parse or a named entity, or a time."""
_SHOWN_COLUMNS = 14

Sentence = Sequence[tuple[int, bytes]]
"""Its rows, each with its line number."""
_Fields = list[bytes]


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


def default_word_column(width: int) -> int:
    return WORD_COLUMN[min(width, len(WORD_COLUMN) - 1)]


def split_row(line: bytes) -> _Fields:
    """Take any run of separators as one. Between tabs, a word or a speaker may hold spaces."""
    by_space = line.split()
    by_tab = [part.strip() for part in line.split(b"\t") if part.strip()]
    is_tabbed = b"\t" in line.strip() and len(by_tab) >= min(5, len(by_space) - 1)
    return by_tab if is_tabbed else by_space


def split_at_tabs(line: bytes) -> _Fields:
    """Keep the blank fields."""
    fields = line.rstrip().split(b"\t")
    return [*map(bytes.strip, fields)] if b" " in line else fields


def _has_even_tabs(sentence: Sentence) -> bool:
    """Its rows may yet differ in their fields, where the last is blank, as in LitBank."""
    counts = {line.count(b"\t") for _, line in sentence}
    return len(counts) == 1 and min(counts) > _SPEAKER_COLUMN


class _Table:
    """The fields of one sentence that has rows."""

    def __init__(self, sentence: Sentence, rows: list[_Fields]) -> None:
        self.sentence, self.rows = sentence, rows
        self.widths = [*map(len, rows)]
        self.width, self.least = median_high(self.widths), min(self.widths)
        self.is_spaced = sentence[0][1].count(b"\t") < len(rows[0]) - 1

    def column(self, index: int, absent: bytes = b"") -> _Fields:
        """Never the last of a row, which is coreference."""
        if index + 1 < self.least:
            return [*map(itemgetter(index), self.rows)]
        return [row[index] if index + 1 < len(row) else absent for row in self.rows]


class Layout:
    """Reads a file's documents one by one. `check` then weighs what all of them have shown."""

    def __init__(self, path: Path, named: dict[str, int], *, strict: bool) -> None:
        """Without `strict` nothing is refused, which suits a response: no score needs its words."""
        self.path, self.named, self.strict = path, named, strict
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, tuple[int, _Fields]] = {}
        self.after_speaker: set[bytes] = set()
        self.spaced_widths: set[int] = set()

    def read(self, sentences: Sequence[Sentence]) -> tuple[bytes, list[list[str]]]:
        """Return a document's words, a newline after each, and each sentence's speakers."""
        words: _Fields = []
        speakers: list[list[str]] = []
        split = self._split(sentences)
        first_row = next((rows[0] for rows in split if rows), [])
        for sentence, rows in zip(sentences, split, strict=True):
            if not rows:
                speakers.append([])
                continue
            table = _Table(sentence, rows)
            word = self._word_column(table.width)
            usual = _SPEAKER_COLUMN if table.width > _SPEAKER_COLUMN + 1 else None
            speaker = self.named.get("speaker") if self.named else usual
            if self.strict:
                self._check_widths(table, speaker)
                self._weigh_words(table, word, first_row, has_speaker=speaker is not None)
                if speaker is not None:
                    self._weigh_speakers(table, speaker)
            words += [text or b"_" for text in table.column(word, b"-")]
            label = b"" if speaker is None else table.column(speaker)[0]
            speakers.append(split_speakers(label.decode()))
        return b"\n".join([*words, b""]), speakers

    def check(self) -> None:
        counts = self.counts
        if "word" not in self.named:
            if counts["text before the word"]:
                raise self._uncertain("text before the word", "the words")
            if counts["counting words"] and not counts["real words"]:
                raise self._uncertain("counting words", "the words")
            if counts["label"] and not counts["longer sentences"]:
                raise self._uncertain("label", "the words")
            if counts["unread label"] and not self.named:
                warn(
                    f"{self.path} line {self.examples['unread label'][0]}: a column before the "
                    "word changes between sentences, and is not read. If it is the speaker, name "
                    f"the columns, as in {argument('columns', 'word=2,speaker=1')}."
                )
        if "speaker" not in self.named and counts["several speakers"] > counts["one speaker"]:
            raise self._uncertain("several speakers", "the speakers")
        may_be_names = "speaker" not in self.named or len(self.spaced_widths) > 1
        goes_on = counts["name goes on"] and not counts["tags"] and len(self.after_speaker) > 1
        if goes_on and may_be_names:
            line, row = self.examples["name goes on"]
            column = self.named.get("speaker", _SPEAKER_COLUMN)
            name = excerpt(b" ".join(row[column : column + 2]).decode())
            otherwise = f" If it is no name, name the columns with {argument('columns')}."
            raise CorefbenchError(
                f"{self.path} line {line}: spaces separate the columns, and seem to stand in a "
                f"speaker's name too: {name}. Use tabs between columns, or _ in names."
                f"{otherwise * (len(self.spaced_widths) == 1)}"
            )

    def _word_column(self, width: int) -> int:
        return self.named.get("word", default_word_column(width))

    def _split(self, sentences: Sequence[Sentence]) -> list[list[_Fields]]:
        """Each tab ends a field, even a blank one, unless tabs only line the columns up."""
        if not any(b"\t" in line for sentence in sentences for _, line in sentence):
            return [[line.split() for _, line in sentence] for sentence in sentences]
        split = [[split_at_tabs(line) for _, line in sentence] for sentence in sentences]
        firsts = [rows[0] for rows in split if rows]
        if (
            all(
                len({*map(len, rows)}) <= 1 or _has_even_tabs(sentence)
                for sentence, rows in zip(sentences, split, strict=True)
            )
            and all(len(row) >= min(5, max(2, len(b" ".join(row).split()) - 1)) for row in firsts)
            and any(row[0] for rows in split for row in rows)
            and any(row[self._word_column(len(row)) % len(row)] for rows in split for row in rows)
        ):
            return split
        return [[split_row(line) for _, line in sentence] for sentence in sentences]

    def _check_widths(self, table: _Table, speaker: int | None) -> None:
        if self.named and table.least <= (last := max(self.named.values()) + 1):
            line = table.sentence[table.widths.index(table.least)][0]
            raise CorefbenchError(
                f"{self.path} line {line} has {table.least} columns, the last of them "
                f"coreference, but {argument('columns')} names column {last}."
            )
        if table.least == max(table.widths) or _has_even_tabs(table.sentence):
            return
        names = None if speaker is None else table.column(speaker)
        typical = table.widths.index(table.width)
        for index, width in enumerate(table.widths):
            if width != table.width and (not names or names[index] != names[typical]):
                raise CorefbenchError(
                    f"{self.path} line {table.sentence[index][0]} has {width} columns, and others "
                    f"of its sentence have {table.width}. Is a word blank, or does it hold a "
                    "space? Put one tab between columns."
                )

    def _weigh_words(
        self, table: _Table, word: int, first_row: _Fields, *, has_speaker: bool
    ) -> None:
        """Before the word come only numbers, ids, and labels that stay through a sentence."""
        words = table.column(word)
        for column in range(word):
            fields = table.column(column)
            if fields == words or b"".join(fields).isdigit():
                continue
            values = {*fields} - _FILLERS - {*first_row[column : column + 1]}
            if not all(map(_DIGIT.search, values)):
                self._note("label" if len({*fields}) == 1 else "text before the word", table)
                if not has_speaker:
                    self._note("unread label", table)
        self.counts["longer sentences"] += len(words) > 1
        if len(words) > 1 and word + 2 < table.width:
            counting = words[0] in (b"0", b"1") and all(
                text == b"%d" % number for number, text in enumerate(words, int(words[0]))
            )
            self._note("counting words" if counting else "real words", table)

    def _weigh_speakers(self, table: _Table, speaker: int) -> None:
        """A speaker stays through a sentence, and so would the second word of a name."""
        if len(table.rows) > 1 and (names := {*table.column(speaker)} - _FILLERS):
            self._note("several speakers" if len(names) > 1 else "one speaker", table)
        if table.is_spaced:
            after = {*table.column(speaker + 1)}
            self.after_speaker |= after
            self.spaced_widths.add(table.width)
            if any(value not in _FILLERS and not _NO_NAME.search(value) for value in after):
                self._note("tags" if len(after) > 1 else "name goes on", table)

    def _note(self, finding: str, table: _Table) -> None:
        self.counts[finding] += 1
        self.examples.setdefault(finding, (table.sentence[0][0], table.rows[0]))

    def _uncertain(self, finding: str, what: str) -> CorefbenchError:
        line, row = self.examples[finding]
        shown = [f"{n}={excerpt(f.decode(), 20)}" for n, f in enumerate(row[:_SHOWN_COLUMNS], 1)]
        return CorefbenchError(
            f"{self.path} does not have the columns of CoNLL-2012, so it is not certain which "
            f"holds {what}. Line {line} has:\n  {' '.join(shown)}\n"
            f"  Name them by number, as in {argument('columns', 'word=2,speaker=11')}. "
            "Leave out `speaker` if there is none."
        )
