"""Frozen word vectors, from a text file or from an encoder's embedding table."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor

from corefbench.baselines.pair.features import Words
from corefbench.errors import CorefbenchError, argument, counted, excerpt
from corefbench.formats.source import MIB, numbered_lines, read_blocks

_MAX_FILE_BYTES = 65_536 * MIB
_CACHED_WORDS = 50_000
_NUMBER = re.compile(rb"-?\d+(\.\d+)?([eE][-+]?\d+)?")


class WordVectors:
    """`vocabulary` lists each row's word, or cuts words into pieces that have rows."""

    def __init__(self, table: Tensor, vocabulary: list[str] | Tokenizer) -> None:
        self.table = table
        self.vocabulary = vocabulary
        words = vocabulary if isinstance(vocabulary, list) else []
        self._row_of = {word: row for row, word in enumerate(words)}
        if not isinstance(vocabulary, list):
            vocabulary.no_padding()
            vocabulary.no_truncation()
        self.rows = lru_cache(_CACHED_WORDS)(self._rows)

    def means(self, bags: Sequence[Words]) -> Tensor:
        """Average each bag's words, and each word's pieces. An unknown word is all zeros."""
        rows: list[int] = []
        weights: list[float] = []
        offsets = []
        for bag in bags:
            offsets.append(len(rows))
            for pieces in filter(None, map(self.rows, bag)):
                rows += pieces
                weights += [1 / len(pieces) / len(bag)] * len(pieces)
        return torch.nn.functional.embedding_bag(
            torch.tensor(rows, dtype=torch.long),
            self.table,
            torch.tensor(offsets, dtype=torch.long),
            mode="sum",
            per_sample_weights=torch.tensor(weights),
        )

    def _rows(self, word: str) -> list[int]:
        if isinstance(self.vocabulary, list):
            row = self._row_of.get(word, self._row_of.get(word.lower()))
            return [] if row is None else [row]
        # The space marks the start of a word for RoBERTa, and BERT ignores it.
        text = " " + word.encode(errors="replace").decode()
        return list(self.vocabulary.encode(text, add_special_tokens=False).ids)


def read_vectors(path: Path, *, first: int, needed: Collection[str]) -> WordVectors:
    """Read GloVe, word2vec or fastText text. Keep its `first` words, and later ones if `needed`."""
    wanted = {form.encode(errors="replace") for word in needed for form in (word, word.lower())}
    kept: dict[bytes, NDArray[np.float32]] = {}
    size = count = 0
    promised = None
    for number, line in numbered_lines(read_blocks(path, max_bytes=_MAX_FILE_BYTES)):
        if not (start := line.split(maxsplit=1)):
            continue
        if not size:
            fields = line.split()
            if len(fields) == 2 and all(map(bytes.isdigit, fields)):
                promised, size = map(int, fields)
                continue
            size = max(len(fields) - 1, 1)
        count += 1
        if count <= first or start[0] in wanted:
            word, vector = _vector(line, size, f"{path} line {number}")
            kept.setdefault(word, vector)
    if promised not in (None, count):
        raise CorefbenchError(
            f"{path} announces {promised:,} words and has {count:,}. If you shortened it, "
            "correct or remove its first line."
        )
    if not kept:
        raise CorefbenchError(f"{path} has no word vectors.")
    return WordVectors(torch.from_numpy(np.stack([*kept.values()])), [w.decode() for w in kept])


def _vector(line: bytes, size: int, place: str) -> tuple[bytes, NDArray[np.float32]]:
    # GloVe has a few words with spaces in them.
    word, *numbers = line.strip().rsplit(maxsplit=size)
    too_long = any(map(_NUMBER.fullmatch, word.split()[1:]))
    try:
        with np.errstate(over="ignore"):
            vector = np.array(numbers, dtype=np.float32)
    except ValueError:
        vector = np.empty(0, dtype=np.float32)
    if too_long or len(vector) != size or not np.isfinite(vector).all():
        raise CorefbenchError(
            f"{place}: {excerpt(line.decode())} is not a word and {counted(size, 'number')}. "
            f"{argument('vectors')} takes the text format of GloVe, word2vec or fastText."
        )
    return word, vector
