"""A dialogue as arrays over one run of tokens, which is how files of millions are scored."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from corefbench.arrays import Ints, first_occurrence, pair_keys
from corefbench.errors import counted, warn
from corefbench.formats.nodes import Nodes

UNNAMED = "unnamed_"
"""The start of the name that a document without one gets, before its position in the file."""
Plural: TypeAlias = tuple[int, int, tuple[int, ...]]
"""The start and end of a plural mention, and its entities."""


class Document(Struct, frozen=True, kw_only=True, eq=False, gc=False):
    name: str
    turn_lengths: list[int]
    words: bytes
    """The tokens in UTF-8, a newline after each: a list of strings would take 10x the memory."""
    mentions: Ints
    """Rows of start, end and entity, sorted. Tokens count over the document; ends are exclusive."""
    entity_names: Sequence[str] | None = None
    """The file's own id for each entity number."""
    speakers: Sequence[list[str]] | None = None
    """For each turn. None if the file has none or they were not asked for."""
    line: int = 0
    skipped: int = 0
    """How many of the file's mentions were left out as unsupported. Signatures tell the sum."""
    plurals: Sequence[Plural] = ()
    """They are not among `mentions`."""
    split_antecedents: Mapping[int, Sequence[int]] = {}
    """The entities that an entity comes down to. Its own mentions are among `mentions`."""
    splits_are_plurals: bool = False
    """Whether the mentions of such an entity are nevertheless plurals, as in CoNLL-UA."""
    nodes: Nodes | None = None
    """Where the format has heads, empty nodes and discontinuous mentions."""
    sentence_starts: Sequence[int] = ()
    """Beside those of the turns."""
    entity_types: Sequence[str] = ()
    """For each of `mentions`, if the file has them and they were asked for."""
    dependencies: bytes = b""
    """As in `Turn`, a newline after each."""
    genre: str = ""
    is_signed_by_sentence: bool = False
    """Whether its fingerprint as a key ignores `# turn_id`, as signatures of CoNLL-U always did."""

    @property
    def token_count(self) -> int:
        return sum(self.turn_lengths)

    @property
    def tokens(self) -> list[str]:
        return self.words.decode().split("\n")[:-1]

    @property
    def turn_offsets(self) -> list[int]:
        """The first token of each turn, and then the number of tokens."""
        return list(accumulate(self.turn_lengths, initial=0))

    @property
    def irregular_count(self) -> int:
        """How many mentions are no plain run of words, and so are only in `nodes`."""
        return len(self.nodes.mentions) - len(self.mentions) if self.nodes else 0

    def by_sentence(self) -> Self:
        """Make a turn of each sentence."""
        offsets = self.turn_offsets
        bounds = sorted([*offsets, *({*self.sentence_starts} - {*offsets})])
        turns = [bisect_right(offsets, start, hi=len(offsets) - 1) - 1 for start in bounds[:-1]]
        speakers = self.speakers and [self.speakers[turn] for turn in turns]
        return replace(self, turn_lengths=[b - a for a, b in pairwise(bounds)], speakers=speakers)


def pack_words(tokens: Iterable[str]) -> bytes:
    return "".join([token.replace("\n", " ") + "\n" for token in tokens]).encode()


def mention_table(rows: Sequence[Sequence[int]]) -> Ints:
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def split_speakers(label: str) -> list[str]:
    """Undo `join_speakers`."""
    return [] if label in ("", "-", "_") else [name for name in label.split("|") if name]


def join_speakers(speakers: Sequence[str]) -> str:
    """Name a turn's speakers in the one field that the interchange formats have."""
    return "|".join(" ".join(name.split()) for name in speakers) or "-"


def deduplicate_mentions(
    source: Path | str,
    mentions: Ints,
    owners: Ints,
    document_count: int,
    place: Callable[[int], str],
) -> list[Ints]:
    """Sort a file's mentions into their documents, and keep each span once.

    `mentions` are in order of appearance, `owners` is each one's document, and `place` describes
    where a row stands. A repeated span stays in the entity that appears first.
    """
    starts, ends, entities = mentions.T[:3]
    spans = pair_keys(_dense_positions(owners, starts, document_count), ends - starts)
    order = np.argsort(spans, kind="stable")
    repeated = np.zeros(len(order), dtype=np.bool_)
    repeated[1:] = spans[order[1:]] == spans[order[:-1]]
    if repeated.any():
        first = int(order[repeated].min())
        count = counted(int(repeated.sum()), "repeated span")
        warn(
            f"{source} has {count}, the first at {place(first)}. "
            "Each span is kept once, in the entity that appears first."
        )
        order = np.lexsort((first_occurrence(pair_keys(owners, entities)), spans))[~repeated]
    bounds = np.searchsorted(owners[order], np.arange(document_count + 1)).tolist()
    table = mentions.take(order, axis=0)
    return [table[bounds[index] : bounds[index + 1]] for index in range(document_count)]


def _dense_positions(owners: Ints, starts: Ints, document_count: int) -> Ints:
    """Count tokens over the whole file, which keeps span keys far from overflow."""
    sizes = np.zeros(document_count, dtype=np.int64)
    np.maximum.at(sizes, owners, starts + np.int64(1))
    positions: Ints = (np.cumsum(sizes) - sizes)[owners] + starts
    return positions
