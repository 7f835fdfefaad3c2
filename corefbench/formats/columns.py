"""Finds the fields of a block of whitespace-separated text, without a loop over its lines."""

import numpy as np

from corefbench.arrays import Ints, ranges

_NEWLINE, _SPACE = ord("\n"), ord(" ")


class Columns:
    """Only ASCII spaces and control characters separate, so a word may hold U+00A0."""

    def __init__(self, block: bytes) -> None:
        self.block = block
        self.bytes = np.frombuffer(block, dtype=np.uint8)
        solid = np.zeros(len(block) + 1, dtype=np.bool_)
        np.greater(self.bytes, _SPACE, out=solid[1:])
        edges = np.flatnonzero(solid[1:] != solid[:-1])
        self.starts, self.ends = edges[0::2], edges[1::2]
        self.line_ends = np.flatnonzero(self.bytes == _NEWLINE)
        self.stop_field: Ints = np.searchsorted(edges, self.line_ends, side="right") >> 1
        self.widths: Ints = np.diff(self.stop_field, prepend=0)
        self.first_field: Ints = self.stop_field - self.widths

    def line(self, index: int) -> bytes:
        start = self.line_ends[index - 1] + 1 if index else 0
        return self.block[start : self.line_ends[index]].strip()

    def gather(self, fields: Ints) -> tuple[bytes, Ints]:
        """Join the fields, a newline after each. Also return where each begins, and the end."""
        starts = self.starts[fields]
        lengths = self.ends[fields] - starts + 1
        joined = self.bytes[ranges(starts, lengths)]
        bounds = np.zeros(len(fields) + 1, dtype=np.int64)
        np.cumsum(lengths, out=bounds[1:])
        joined[bounds[1:] - 1] = _NEWLINE
        return joined.tobytes(), bounds
