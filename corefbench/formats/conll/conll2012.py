"""CoNLL-2012: a token a row, coreference in the last column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from corefbench.arrays import Ints, run_starts
from corefbench.errors import CorefbenchError, Problems
from corefbench.formats.conll import cells
from corefbench.formats.conll.brackets import Brackets, write_brackets
from corefbench.formats.conll.columns import Columns, named_columns, usual_word_column
from corefbench.formats.conll.outline import Outline
from corefbench.formats.conll.rows import Rows, read_rows
from corefbench.formats.conversion import flatten, warn_of_plurals
from corefbench.formats.document import Document, deduplicate_mentions, join_speakers
from corefbench.formats.format import Contents, Format, ReadOptions, Source
from corefbench.formats.ids import BEGIN, name_in_header

_BEGIN = re.compile(BEGIN.encode(), re.IGNORECASE)
_END = re.compile(rb"#\s*end\s+document\b", re.IGNORECASE)
_LAST_FIELD = re.compile(rb"(.*[ \t]|)([^ \t]+)([ \t]*)")
_EMPTY_TURN = b"# empty turn"
_FULL_WIDTH = 12


def _ends_in_cell(line: bytes) -> bool:
    return not _BEGIN.match(line) and cells.is_cell(line.rsplit(None, 1)[-1])


class _Reader:
    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self.path, self.skip = path, reading.skip_unsupported
        self.named = named_columns(reading.columns)
        self.columns = Columns(path, self.named) if reading.role == "corpus" else None
        """None where no word is shown to a system, so that their columns need not be certain."""
        self.problems = Problems(f"{path} is not valid CoNLL-2012")
        self.outline, self.brackets = Outline(), Brackets(path, self.problems)
        self.sentences = [np.empty(0, dtype=np.int64)]
        self.empty_turns: list[int] = []
        """Both as lines."""
        self.sample: Rows | None = None
        self.is_open, self.width = False, 0

    def feed(self, rows: Rows) -> None:
        was_open, bounds = self.is_open, []
        for line, comment in rows.comments:
            if begin := _BEGIN.match(comment):
                bounds += [line] * (1 + self._refuse_unfinished())
                self.outline.begin(name_in_header(begin[1].decode()), line)
                self.is_open = True
            elif self.is_open and _END.match(comment):
                bounds.append(line)
                self.is_open = False
            elif self.is_open and comment == _EMPTY_TURN:
                self.empty_turns.append(line)
        if not len(rows.lines):
            return
        breaks = np.searchsorted(rows.lines, np.concatenate([[0], rows.blank_lines, bounds]))
        starts = np.sort(breaks[breaks < len(rows.lines)])
        starts = starts[run_starts(starts)]
        self.sentences.append(lines := rows.lines[starts])
        for line in lines[np.searchsorted(bounds, lines) % 2 == was_open].tolist():
            self.problems.add(f"line {line}: a row outside `#begin document` and `#end document`")

        word = usual_word_column(self._sentence_widths(rows, starts))
        word = np.minimum(self.named.get("word", word), rows.widths - 1)
        has_words = rows.widths.max() > 1
        self.outline.add_words(rows.column(word) if has_words else b"-\n" * len(word), rows.lines)
        if self.columns and not self.problems.count:
            self.columns.read(rows, starts, word, self.outline.documents_at(lines))
        filled = rows.select(np.flatnonzero(rows.filled(rows.widths - 1)))
        self.brackets.add(filled.fields(filled.widths - 1), filled.lines, cells.parse_cell)
        if not (self.brackets.names or self.sample) and b"(" in rows.text.tobytes().replace(
            b"document (", b""
        ).replace(b"document\t(", b""):
            self.sample = rows

    def _sentence_widths(self, rows: Rows, starts: Ints) -> Ints:
        """For each row, its sentence's. One that is cut off at a `-` would lose its mentions."""
        widths = np.minimum(rows.widths, _FULL_WIDTH)
        if widths.min() < max(widths.max(), self.width):
            for start, stop in pairwise([*starts.tolist(), len(widths)]):
                if stop - start > 1 or self.width < _FULL_WIDTH:
                    self.width = sorted(widths[start:stop])[(stop - start) // 2]
                for row in np.flatnonzero(widths[start:stop] < self.width) + start:
                    self.problems.add(
                        f"line {rows.lines[row]}: {widths[row]} columns, where other rows have "
                        f"{self.width}. Is the line cut off, or its word blank?"
                    )
                widths[start:stop] = self.width
        self.width = widths[-1]
        return widths

    def _refuse_unfinished(self) -> bool:
        if self.is_open:
            self.problems.add(
                f"line {self.outline.first_lines[-1]}: {self.outline.names[-1]} has no "
                "`#end document`. Is the file cut off?"
            )
        return self.is_open

    def finish(self) -> list[Document]:
        if not self.problems.is_full:
            self._refuse_unfinished()
        self.problems.raise_if_any()
        if self.columns:
            self.columns.finish()
        if self.sample and not self.brackets.names:
            cells.refuse_other_column(self.path, self.sample)
        outline, sentences = self.outline, np.concatenate(self.sentences)
        words, (mentions, skipped) = outline.by_document(outline.words), self._mentions(sentences)

        turns = np.concatenate([sentences, np.array(self.empty_turns, dtype=np.int64)])
        order = np.argsort(turns, kind="stable")
        lengths = np.diff(outline.words_before(turns[order]), append=outline.first_words[-1])
        bounds = np.searchsorted(turns[order], outline.first_lines).tolist()
        speakers = self.columns and [*self.columns.speakers, *[[]] * len(self.empty_turns)]
        names = [*self.brackets.names]
        return [
            Document(
                name=outline.names[index],
                line=outline.first_lines[index],
                turn_lengths=lengths[start:stop].tolist(),
                words=words[index],
                mentions=mentions[index],
                entity_names=names,
                speakers=[speakers[turn] for turn in order[start:stop]] if speakers else None,
                skipped=skipped[index],
            )
            for index, (start, stop) in enumerate(pairwise([*bounds, len(turns)]))
        ]

    def _mentions(self, sentences: Ints) -> tuple[list[Ints], Counter[int]]:
        """Each document's, and how many were left out of it."""
        outline = self.outline
        paired = self.brackets.pair(outline.documents_at, skip_unbalanced=self.skip)
        is_bare = cells.bare_ids(self.brackets, paired, self.problems)
        self.problems.raise_if_any()
        is_marked = cells.marked_ids(self.brackets, paired, sentences, skip=self.skip)
        skipped = Counter([*paired.unbalanced, *paired.documents[is_marked & ~is_bare].tolist()])
        first, last, names, _, documents = (column[~(is_bare | is_marked)] for column in paired[:5])
        del paired
        table = np.column_stack(
            [outline.words_before(first), outline.words_before(last + 1), names]
        )
        table[:, :2] -= outline.first_words[documents, None]
        count = len(outline.names)
        distinct = deduplicate_mentions(
            self.path, table, documents, count, lambda row: f"line {first[row]}"
        )
        return distinct, skipped


def read(source: Source, reading: ReadOptions) -> Contents:
    reader = _Reader(source.path, reading)
    for rows in read_rows(source.blocks, _ends_in_cell):
        reader.feed(rows)
        if reader.problems.is_full:
            break
    return Contents(documents=reader.finish())


def write(documents: Iterable[Document]) -> Iterator[str]:
    """Write 12 columns, a turn as one sentence."""
    headers: dict[tuple[str, int], str] = {}
    for document in documents:
        numbered = re.fullmatch(r"(.+)_(0|[1-9][0-9]{0,2})", document.name)
        name, part = (numbered[1], int(numbered[2])) if numbered else (document.name, 0)
        if headers.setdefault((name, part), document.name) != document.name:
            raise CorefbenchError(
                f"{headers[name, part]} and {document.name} would have the same name and part in "
                "CoNLL-2012. Rename one, or use another format."
            )
        yield f"#begin document ({' '.join(name.split())}); part {part:03d}\n"
        label = _one_field(name).lstrip("#") or "-"
        rows = zip(document.tokens, write_brackets(document, str), strict=True)
        for turn, length in enumerate(document.turn_lengths):
            speaker = _one_field(
                join_speakers(document.speakers[turn] if document.speakers else [])
            )
            for index, (word, cell) in zip(range(length), rows, strict=False):
                yield (
                    f"{label}\t{part}\t{index}\t{_one_field(word)}\t-\t-\t-\t-\t-\t{speaker}\t*\t"
                    f"{'|'.join(cell) or '-'}\n"
                )
            yield "\n" if length else _EMPTY_TURN.decode() + "\n\n"
        yield "#end document\n"


def _one_field(text: str) -> str:
    return re.sub(r"[\x00-\x20]", "_", text) or "_"


def rewrite(source: Source, documents: Sequence[Document]) -> Iterator[bytes]:
    """Replace the last column, and spell "no mention" as the file does."""
    warn_of_plurals(sum(len(document.plurals) for document in documents), "conll")
    blocks = [*source.blocks]
    lines = b"".join(blocks).split(b"\n")[:-1]
    numbers = [n - 1 for rows in read_rows(blocks, _ends_in_cell) for n in rows.lines.tolist()]
    rows = [lines[number] for number in numbers]
    tab_counts = {row.count(b"\t") for row in rows if not row.endswith(b"\t")}

    def is_blank(row: bytes) -> bool:
        """LitBank leaves the last column blank where there is no mention."""
        return row.endswith((b"\t_\t", b"\t-\t")) and row.count(b"\t") in tab_counts

    none = b"_" if any(row.rstrip().endswith(b"_") for row in rows) else b"-"
    if any(map(is_blank, rows)) and not any(row.endswith((b"-", b"_")) for row in rows):
        none = b""
    written = chain.from_iterable(write_brackets(document, str) for document in documents)
    for number, row, brackets in zip(numbers, rows, written, strict=True):
        cell = "|".join(brackets).encode()
        if not none and is_blank(row):
            lines[number] = row + cell
        elif fields := _LAST_FIELD.fullmatch(row):
            lines[number] = fields[1] + (cell or none) + fields[3]
    return (line + b"\n" for line in lines)


FORMAT = Format(
    title="CoNLL-2012, which starts with `#begin document`",
    recognises=lambda source: any(_BEGIN.match(c.strip()) for c in source.comments.splitlines()),
    read=read,
    write=lambda dialogues: write(flatten(dialogues, "conll")),
    rewrite=rewrite,
)
