"""Where the words and documents of a CoNLL file are. All is placed by its line number."""

from collections import deque
from functools import cached_property
from itertools import pairwise

import numpy as np

from corefbench.arrays import Ints, ranges, run_starts
from corefbench.formats.document import UNNAMED


class Outline:
    """Is told of all of a file's documents and words, and can then be asked."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.first_lines: list[int] = []
        self.words: deque[bytes] = deque()
        self._runs = [np.zeros((2, 1), dtype=np.int32)]
        """Of each run of words on consecutive lines, the first line and the length."""

    def begin(self, name: str, line: int) -> None:
        self.names.append(name or f"{UNNAMED}{len(self.names) + 1}")
        self.first_lines.append(line)

    def add_words(self, words: bytes, lines: Ints) -> None:
        """There is a newline after each."""
        self.words.append(words)
        starts = np.flatnonzero(run_starts(lines - np.arange(len(lines))))
        lengths = np.diff(starts, append=len(lines))
        self._runs.append(np.stack([lines[starts], lengths], dtype=np.int32))

    @cached_property
    def _table(self) -> tuple[Ints, Ints, Ints]:
        """The runs' first lines and lengths, and the words before each."""
        (first_lines, lengths), self._runs = np.concatenate(self._runs, axis=1), []
        return first_lines, lengths, np.cumsum(lengths, dtype=np.int32) - lengths

    @property
    def word_lines(self) -> Ints:
        return ranges(*self._table[:2])

    @cached_property
    def first_words(self) -> Ints:
        """Of each document, counted over the file, and then the number of words."""
        return np.append(self.words_before(self.first_lines), self._table[1].sum())

    def words_before(self, lines: Ints | list[int]) -> Ints:
        first_lines, lengths, before = self._table
        lines = np.asarray(lines, dtype=first_lines.dtype)
        run = np.searchsorted(first_lines, lines, side="right") - 1
        words: Ints = before[run] + np.minimum(lines - first_lines[run], lengths[run])
        return words

    def documents_at(self, lines: Ints | list[int]) -> Ints:
        firsts = np.array(self.first_lines, dtype=np.int32)
        return np.maximum(np.searchsorted(firsts, lines, side="right") - 1, 0)

    def by_document(self, blocks: deque[bytes]) -> list[bytes]:
        """Use up blocks that have a line for each word, as `words` do."""
        pieces: list[list[bytes]] = [[] for _ in self.names]
        firsts, before = self.first_words, 0
        while blocks:
            block = blocks.popleft()
            ends = np.flatnonzero(np.frombuffer(b"\n" + block, dtype=np.uint8) == ord("\n"))
            low, high = np.searchsorted(firsts, [before + 1, before + len(ends) - 1]).tolist()
            bounds = [0, *ends[firsts[low:high] - before].tolist(), len(block)]
            for document, (start, stop) in enumerate(pairwise(bounds) if block else (), low - 1):
                pieces[document].append(block[start:stop])
            before += len(ends) - 1
        return [*map(b"".join, pieces)]
