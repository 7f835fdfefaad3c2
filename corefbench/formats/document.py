"""A dialogue as the interchange formats and the scorer see it: one run of tokens, with spans."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct

from corefbench.arrays import Ints, first_occurrence, pair_keys
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.schema import Dialogue, Mention, Turn, join_tokens, stretch

UNNAMED = "unnamed_"
"""The start of the name that a document without one gets, before its position in the file."""


class Document(Struct, frozen=True, kw_only=True, eq=False):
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

    @classmethod
    def of(cls, dialogue: Dialogue) -> Self:
        """Flatten a dialogue. Plural mentions are left out, since a span has one entity here."""
        numbers: dict[str, int] = {}
        lengths = [len(turn.tokens) for turn in dialogue.turns]
        mentions = [
            (offset + m.start, offset + m.end, numbers.setdefault(m.entities[0], len(numbers)))
            for turn, offset in zip(dialogue.turns, accumulate(lengths, initial=0), strict=False)
            for m in turn.singular_mentions
        ]
        return cls(
            name=dialogue.dialogue_id,
            turn_lengths=lengths,
            words=pack_words(token for turn in dialogue.turns for token in turn.tokens),
            mentions=mention_table(sorted(mentions)),
            entity_names=list(numbers),
            speakers=[turn.speakers for turn in dialogue.turns],
            skipped=dialogue.skipped,
        )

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

    def mentions_by_turn(self) -> list[list[tuple[int, int, int]]]:
        """Give each turn its mentions as (start, end, entity), counted within the turn."""
        offsets = self.turn_offsets
        turns: list[list[tuple[int, int, int]]] = [[] for _ in self.turn_lengths]
        turn_of = np.searchsorted(offsets, self.mentions[:, 0], side="right") - 1
        for turn, (start, end, entity) in zip(
            turn_of.tolist(), self.mentions.tolist(), strict=True
        ):
            if end > offsets[turn + 1]:
                raise CorefbenchError(
                    f"{self.name}: the mention at tokens [{start}, {end}) runs past the end of "
                    f"turn {turn}. A mention must lie within one turn, except in a key."
                )
            turns[turn].append((start - offsets[turn], end - offsets[turn], entity))
        return turns

    def to_dialogue(self, *, corpus: str, domain: str = "") -> Dialogue:
        """Make each sentence of the file a turn."""
        all_tokens, starts = self.tokens, self.turn_offsets
        turns = []
        for number, spans in enumerate(self.mentions_by_turn()):
            tokens = all_tokens[starts[number] : starts[number + 1]]
            text, offsets = join_tokens(tokens)
            mentions = [
                Mention(start, end, stretch(text, offsets, start, end), [self._entity(entity)])
                for start, end, entity in spans
            ]
            turns.append(
                Turn(
                    corpus=corpus,
                    dialogue_id=self.name,
                    turn=number,
                    source_id=str(number),
                    domain=domain,
                    speakers=list(self.speakers[number]) if self.speakers else [],
                    text=text,
                    tokens=tokens,
                    token_offsets=offsets,
                    sentence_starts=[0] if tokens else [],
                    mentions=mentions,
                )
            )
        return Dialogue(corpus, self.name, turns, self.skipped)

    def _entity(self, number: int) -> str:
        return str(number) if self.entity_names is None else self.entity_names[number]


class DocumentDialogues(Sequence[Dialogue]):
    """A key's dialogues. Scoring needs only its documents, so turns are made on first use."""

    def __init__(self, documents: Sequence[Document], corpus: str) -> None:
        self.documents, self._corpus = documents, corpus

    @cached_property
    def _dialogues(self) -> list[Dialogue]:
        return [document.to_dialogue(corpus=self._corpus) for document in self.documents]

    def __len__(self) -> int:
        return len(self.documents)

    def __getitem__(self, index: Any) -> Any:
        return self._dialogues[index]


def documents_of(dialogues: Sequence[Dialogue]) -> Sequence[Document]:
    if isinstance(dialogues, DocumentDialogues):
        return dialogues.documents
    return [Document.of(dialogue) for dialogue in dialogues]


def flatten(dialogues: Sequence[Dialogue], format: str) -> Iterator[Document]:
    """Make documents to write in a format that has no plural mentions."""
    if plurals := sum(m.is_plural for d in dialogues for turn in d.turns for m in turn.mentions):
        warn(f"{counted(plurals, 'plural mention')} left out: {format} cannot hold them.")
    return map(Document.of, dialogues)


def pack_words(tokens: Iterable[str]) -> bytes:
    return "".join([token.replace("\n", " ") + "\n" for token in tokens]).encode()


def mention_table(rows: Sequence[Sequence[int]]) -> Ints:
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def base_name(name: str) -> str:
    """The name without the `_0` that a trip through CoNLL's `part 000` adds."""
    return name.removesuffix("_0")


def split_speakers(label: str) -> list[str]:
    """Undo `join_speakers`."""
    return [] if label in ("", "-", "_") else [name for name in label.split("|") if name]


def join_speakers(speakers: Sequence[str]) -> str:
    """Name a turn's speakers in the one field that the interchange formats have."""
    return "|".join(" ".join(name.split()) for name in speakers) or "-"


def settle_mentions(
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
    starts, ends, entities = mentions.T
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
    table = mentions[order]
    return [table[bounds[index] : bounds[index + 1]] for index in range(document_count)]


def _dense_positions(owners: Ints, starts: Ints, document_count: int) -> Ints:
    """Count tokens over the whole file, which keeps span keys far from overflow."""
    sizes = np.zeros(document_count, dtype=np.int64)
    np.maximum.at(sizes, owners, starts + 1)
    positions: Ints = (np.cumsum(sizes) - sizes)[owners] + starts
    return positions


def refuse_repeated_names(path: Path, documents: Sequence[Document]) -> None:
    counts = Counter(document.name for document in documents)
    if len(counts) < len(documents):
        name = next(name for name, count in counts.items() if count > 1)
        first, second, *_ = (document.line for document in documents if document.name == name)
        raise CorefbenchError(
            f"{path} line {second}: the document {name} is repeated (first on line {first})."
        )
