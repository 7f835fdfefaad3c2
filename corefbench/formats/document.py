"""A dialogue as the interchange formats and the scorer see it: one run of tokens, with spans."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from corefbench.arrays import Ints, first_occurrence, pair_keys, ranges
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats.nodes import Nodes
from corefbench.schema import Dialogue, Mention, Turn, join_tokens, span_text

UNNAMED = "unnamed_"
"""The start of the name that a document without one gets, before its position in the file."""
Plural: TypeAlias = tuple[int, int, tuple[int, ...]]
"""The start and end of a plural mention, and its entities."""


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
    plurals: Sequence[Plural] = ()
    """They are not among `mentions`."""
    split_antecedents: Mapping[int, Sequence[int]] = {}
    """The entities that an entity is made of. Its own mentions are among `mentions`."""
    splits_are_plurals: bool = False
    """Whether the mentions of such an entity are nevertheless plurals, as in CoNLL-UA."""
    nodes: Nodes | None = None
    """Where the format has heads, empty nodes and discontinuous mentions."""
    sentence_starts: Sequence[int] = ()
    """Beside those of the turns."""
    entity_types: Sequence[str] = ()
    """For each of `mentions`, if the file has them and they were asked for."""
    genre: str = ""
    is_signed_by_sentence: bool = False
    """Whether its fingerprint as a key ignores `# turn_id`, as signatures of CoNLL-U always did."""

    @classmethod
    def of(cls, dialogue: Dialogue) -> Self:
        numbers: dict[str, int] = {}
        lengths = [len(turn.tokens) for turn in dialogue.turns]
        placed = [
            (offset + m.start, offset + m.end, m.entities)
            for turn, offset in zip(dialogue.turns, accumulate(lengths, initial=0), strict=False)
            for m in turn.mentions
        ]
        mentions = [
            (start, end, numbers.setdefault(names[0], len(numbers)))
            for start, end, names in placed
            if len(names) == 1
        ]
        plurals = [
            (start, end, tuple(numbers.setdefault(name, len(numbers)) for name in names))
            for start, end, names in placed
            if len(names) > 1
        ]
        return cls(
            name=dialogue.dialogue_id,
            turn_lengths=lengths,
            words=pack_words(token for turn in dialogue.turns for token in turn.tokens),
            mentions=mention_table(sorted(mentions)),
            plurals=sorted(plurals),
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

    @property
    def irregular_count(self) -> int:
        """How many mentions are no plain run of words, and so are only in `nodes`."""
        return len(self.nodes.mentions) - len(self.mentions) if self.nodes else 0

    def referents(self, entity: int) -> list[int]:
        """The entity itself, or those that its split antecedents come down to."""
        found, seen, waiting = [], {entity}, [entity]
        for current in waiting:
            antecedents = [a for a in self.split_antecedents.get(current, ()) if a != current]
            found += [] if antecedents else [current]
            waiting += [a for a in dict.fromkeys(antecedents) if a not in seen]
            seen.update(antecedents)
        return found or [entity]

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
                    f"turn {turn}, and our own format holds only mentions within one turn."
                )
            turns[turn].append((start - offsets[turn], end - offsets[turn], entity))
        return turns

    def with_whole_mentions(self) -> Self:
        """Join the turns that a mention runs across."""
        offsets = self.turn_offsets
        first = np.searchsorted(offsets, self.mentions[:, 0], side="right")
        last = np.searchsorted(offsets, self.mentions[:, 1], side="left")
        crossed = set(ranges(first, last - first).tolist())
        if not crossed:
            return self
        groups = [*pairwise(turn for turn in range(len(offsets)) if turn not in crossed)]
        return replace(
            self,
            turn_lengths=[offsets[stop] - offsets[start] for start, stop in groups],
            sentence_starts=sorted({*self.sentence_starts, *offsets[:-1]}),
            speakers=self.speakers
            and [[*dict.fromkeys(chain(*self.speakers[start:stop]))] for start, stop in groups],
        )

    def by_sentence(self) -> Self:
        """Make a turn of each sentence."""
        turns = [pairwise([a, *self._breaks(a, b), b]) for a, b in pairwise(self.turn_offsets)]
        sentences = [(turn, b - a) for turn, spans in enumerate(turns) for a, b in spans]
        return replace(
            self,
            turn_lengths=[length for _, length in sentences],
            speakers=self.speakers and [self.speakers[turn] for turn, _ in sentences],
        )

    def _breaks(self, first: int, stop: int) -> Sequence[int]:
        """Where the later sentences of a turn start."""
        starts = self.sentence_starts
        return starts[bisect_left(starts, first + 1) : bisect_left(starts, stop)]

    def to_dialogue(self, *, corpus: str, domain: str = "") -> Dialogue:
        """The result keeps what its turns cannot hold for scoring: see `source_document`."""
        whole = self.with_whole_mentions()
        turns = [*whole._turns(corpus, domain or self.genre)]
        dialogue = Dialogue(corpus, self.name, turns, self.skipped + self.irregular_count)
        has_more = self.nodes and (self.irregular_count or self.nodes.has_heads or self.nodes.empty)
        return with_source(dialogue, whole) if has_more or self.split_antecedents else dialogue

    def _turns(self, corpus: str, domain: str) -> Iterator[Turn]:
        all_tokens, starts, types = self.tokens, self.turn_offsets, iter(self.entity_types)
        for number, spans in enumerate(self.mentions_by_turn()):
            first, stop = starts[number : number + 2]
            text, offsets = join_tokens(tokens := all_tokens[first:stop])
            sentences = [first, *self._breaks(first, stop)] if tokens else []
            yield Turn(
                corpus=corpus,
                dialogue_id=self.name,
                turn=number,
                source_id=str(number),
                domain=domain,
                speakers=list(self.speakers[number]) if self.speakers else [],
                text=text,
                tokens=tokens,
                token_offsets=offsets,
                sentence_starts=[word - first for word in sentences],
                mentions=[
                    Mention(
                        start,
                        end,
                        span_text(text, offsets, start, end),
                        self._entity_names(entity),
                        [kind] if (kind := next(types, "")) else [],
                    )
                    for start, end, entity in spans
                ],
            )

    def _entity_names(self, entity: int) -> list[str]:
        numbers = self.referents(entity) if self.splits_are_plurals else []
        return [
            str(number) if self.entity_names is None else self.entity_names[number]
            for number in (numbers if len(numbers) > 1 else [entity])
        ]


def with_source(dialogue: Dialogue, document: Document) -> Dialogue:
    vars(dialogue)["_source"] = document
    return dialogue


def source_document(dialogue: Dialogue) -> Document | None:
    """The document that a dialogue was read from, if it has heads or more that turns cannot hold.

    It is no field, so a changed copy of the dialogue is scored by its own turns. `skipped` then
    tells of the mentions that it lacks.
    """
    source: Document | None = vars(dialogue).get("_source")
    return source


def warn_of_lost_mentions(dialogues: Iterable[Dialogue]) -> None:
    """For whatever stores the dialogues' turns alone."""
    sources = [*filter(None, map(source_document, dialogues))]
    if lost := sum(document.irregular_count for document in sources):
        warn(f"{counted(lost, 'mention')} left out: a turn holds none with a gap or without words.")
    kinds = {
        "heads": any(d.nodes and d.nodes.has_heads for d in sources),
        "`SplitAnte` links": any(d.split_antecedents and not d.splits_are_plurals for d in sources),
    }
    if names := " and ".join(name for name, is_lost in kinds.items() if is_lost):
        warn(f"the {names} are left out: a turn holds none. Keep the original file as the key.")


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
    return [source_document(dialogue) or Document.of(dialogue) for dialogue in dialogues]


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
