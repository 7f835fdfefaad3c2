"""Where the words and documents of a CoNLL file are. All is placed by its line number."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from corefbench.arrays import Ints
from corefbench.formats.document import UNNAMED


class Outline:
    """Is told of all of a file's documents and words, and can then be asked."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.first_lines: list[int] = []
        self._words: list[bytes] = []
        self._lines = [np.empty(0, dtype=np.int32)]

    def begin(self, name: str, line: int) -> None:
        self.names.append(name or f"{UNNAMED}{len(self.names) + 1}")
        self.first_lines.append(line)

    def add_words(self, words: bytes, lines: Ints) -> None:
        """There is a newline after each."""
        self._words.append(words)
        self._lines.append(lines.astype(np.int32))

    @cached_property
    def word_lines(self) -> np.typing.NDArray[np.int32]:
        lines, self._lines = np.concatenate(self._lines), []
        return lines

    @cached_property
    def first_words(self) -> Ints:
        """Of each document, counted over the file, and then the number of words."""
        return np.append(self.words_before(self.first_lines), len(self.word_lines))

    def words_before(self, lines: Ints | list[int]) -> Ints:
        return np.searchsorted(self.word_lines, np.asarray(lines, dtype=np.int32))

    def documents_at(self, lines: Ints | list[int]) -> Ints:
        firsts = np.array(self.first_lines, dtype=np.int32)
        return np.maximum(np.searchsorted(firsts, lines, side="right") - 1, 0)

    def take_words(self) -> list[bytes]:
        """Each document's, as in `Document.words`."""
        words, self._words = b"".join([b"\n", *self._words]), []
        ends = np.flatnonzero(np.frombuffer(words, dtype=np.uint8) == ord("\n"))
        return [words[a:b] for a, b in pairwise((ends[self.first_words] + 1).tolist())]
