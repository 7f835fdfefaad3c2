"""The records that every part shares: turns as loaded, as shown to a system, and as answered."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr, replace

SPLITS = ("train", "validation", "test")
MAX_EMPTY_RUN = 511
"""The most empty nodes that may follow one word."""

Scheme: TypeAlias = Literal["people", "all", "chat"]
"""What a corpus marks: mentions of people only, or of anything. `chat` is `all` with links between
mentions of a kind, such as "sharks", and with plurals."""
Spans: TypeAlias = Literal["phrases", "heads"]
"""How much of a noun phrase a corpus marks: all of it, or its head noun and whole names."""

Span: TypeAlias = tuple[int, int]
"""The tokens `[start, end)`."""


class Place(NamedTuple):
    """A span and its turn, which together name a mention within its dialogue."""

    turn: int
    start: int
    end: int


class EmptyNode(Struct, frozen=True):
    """A word that is understood but not said, such as CoNLL-U's `5.2`. It is no token."""

    position: int
    """How many of the turn's tokens stand before it."""
    number: Annotated[int, Meta(ge=1, le=MAX_EMPTY_RUN)]
    """The 2 of `5.2`."""
    sentence: int
    """The token that starts its sentence."""
    dependencies: str = "_"
    """Its parents in that sentence with their relations, as in `3:nsubj|5:obl:to`."""

    def moved(self, tokens: int) -> Self:
        return replace(self, position=self.position + tokens, sentence=self.sentence + tokens)


class Mention(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """A gold mention: tokens `[start, end)` of its turn. A plural one has several entities.

    A zero has no tokens, only `empty_nodes`.
    """

    start: int
    end: int
    text: str
    entities: list[str]
    # msgspec writes these two even when empty, as stored fingerprints need, for their factories.
    entity_types: list[str] = field(default_factory=lambda: [])
    reference_types: list[str] = field(default_factory=lambda: [])
    head: Span | None = None
    """One token, or CoNLL-UA's minimal span. If it is empty, the first of `empty_nodes`."""
    parts: list[Span] = []
    """Set if it has a gap. They may run on into later turns, where `end` does not follow."""
    empty_nodes: list[EmptyNode] = []
    split_antecedents: list[str] = []
    """The entities that its one entity is made of, as CorefUD's `SplitAnte` gives them."""
    group: str | None = None
    """The source's own id for the several `entities` together."""

    @property
    def is_plural(self) -> bool:
        return len(self.entities) > 1

    @property
    def holds_its_head(self) -> bool:
        if self.head is None:
            return False
        (start, end), runs = self.head, self.parts or [(self.start, self.end)]
        is_inside = any(first <= start <= end <= stop for first, stop in runs)
        return is_inside and (start < end or bool(self.empty_nodes))

    def moved(self, tokens: int) -> Self:
        """The same mention, with so many more tokens before it."""
        return replace(
            self,
            start=self.start + tokens,
            end=self.end + tokens,
            head=self.head and (self.head[0] + tokens, self.head[1] + tokens),
            parts=[(start + tokens, end + tokens) for start, end in self.parts],
            empty_nodes=[node.moved(tokens) for node in self.empty_nodes],
        )


class Turn(Struct, frozen=True, kw_only=True, omit_defaults=True, repr_omit_defaults=True):
    """One row of a corpus."""

    corpus: str
    dialogue_id: str
    turn: int
    source_id: str
    domain: str
    speakers: list[str]
    text: str
    tokens: list[str]
    token_offsets: list[tuple[int, int]]
    sentence_starts: list[int]
    mentions: list[Mention]
    empty_nodes: list[EmptyNode] = []
    dependencies: list[str] = []
    """For each token of a parsed corpus: CoNLL-U's HEAD, DEPREL and DEPS, with tabs between."""
    minimal_spans: bool = False
    """Whether heads are CoNLL-UA's `Min`, so that a mention without one must be found whole."""

    @property
    def plain_mentions(self) -> list[Mention]:
        """The mentions that a system can find: runs of tokens, each run once."""
        runs: dict[Span, Mention] = {}
        for mention in self.mentions:
            if mention.start < mention.end and not mention.parts:
                runs.setdefault((mention.start, mention.end), mention)
        return [*runs.values()]

    @property
    def singular_mentions(self) -> list[Mention]:
        """The plain mentions with exactly one entity. Plurals are not scored by default."""
        return [mention for mention in self.plain_mentions if not mention.is_plural]


class Dialogue(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    corpus: str
    dialogue_id: str
    turns: list[Turn]
    skipped: int = 0
    """How many of the source's mentions were left out as unsupported. Signatures tell the sum."""


class Gold(Struct, frozen=True, kw_only=True, eq=False):
    """One split of a corpus as loaded, with the names that a signature gives it."""

    corpus: str
    """A built-in name, or the name of a user's file."""
    split: str | None
    """None for a user's file, which is used whole."""
    dialogues: list[Dialogue]
    domains: tuple[str, ...] = ()
    """The chosen domains, sorted. Empty when nothing was left out."""
    variant: str = ""
    """Set when the data is not what its name promises, as with a split of our own making."""
    scheme: Scheme | None = None
    """None where it is not known."""
    path: str | None = None
    """Of a user's file, as it was named."""
    is_key: bool = False
    """Whether it is a file to be scored as it stands, as the reference scorer would."""
    reading: dict[str, Any] = {}
    """The options that a user's file was read with."""
    inputs: tuple[str, ...] = ()
    """The files or the folder that it was read from, which no output may replace."""
    whole: "Gold | None" = None
    """What it was before its unlabelled dialogues were left out, if any were."""
    language: str | None = None
    spans: Spans | None = None
    rules: dict[str, str] = {}
    """Its `Corpus` declares them, with `scheme`, `language` and `spans`. A user's file has none."""

    def __eq__(self, other: object) -> bool:
        """A corpus is the same wherever its files lie."""
        names = (name for name in self.__struct_fields__ if name != "inputs")
        return isinstance(other, Gold) and all(getattr(self, n) == getattr(other, n) for n in names)

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def label(self) -> str:
        return self.corpus if self.split is None else f"{self.corpus}/{self.split}"


class GivenMention(Struct, frozen=True):
    """A gold span as a system may see it: with its labels, without its entity."""

    start: int
    end: int
    entity_types: list[str] = []
    reference_types: list[str] = []

    @classmethod
    def of(cls, mention: Mention) -> Self:
        return cls(mention.start, mention.end, [*mention.entity_types], [*mention.reference_types])


class Utterance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a system sees of a turn. `mentions` is None unless gold mentions are given."""

    turn: int
    domain: str
    speakers: list[str]
    text: str
    tokens: list[str]
    token_offsets: list[tuple[int, int]]
    sentence_starts: list[int]
    mentions: list[GivenMention] | None = None

    @classmethod
    def of(cls, turn: Turn, *, gold_mentions: bool = False, plurals: bool = False) -> Self:
        """Copy the public part of a turn, so that a system can neither see nor spoil the gold.

        Plural mentions are among the given ones only with `plurals`: where they are scored.
        """
        shown = turn.plain_mentions if plurals else turn.singular_mentions
        given = [*map(GivenMention.of, shown)] if gold_mentions else None
        return cls(
            turn=turn.turn,
            domain=turn.domain,
            speakers=[*turn.speakers],
            text=turn.text,
            tokens=[*turn.tokens],
            token_offsets=[*turn.token_offsets],
            sentence_starts=[*turn.sentence_starts],
            mentions=given,
        )

    def with_spans(self, mentions: "Iterable[PredictedMention]") -> Self:
        return replace(self, mentions=[GivenMention(m.start, m.end) for m in mentions])

    def token_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the tokens `[start, end)` that the characters `[start, end)` of `text` touch."""
        return token_span(self.token_offsets, start, end)

    def char_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the characters of `text` that the tokens `[start, end)` cover."""
        return self.token_offsets[start][0], self.token_offsets[end - 1][1]


class PredictedMention(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """A system's answer that the tokens `[start, end)` of this turn refer to `entity`.

    A plural mention has `entities` in its place. `confidence` is the chance that the link is right.

    >>> PredictedMention(0, 1, entities=["Ann", "Bo"]).referents
    ('Ann', 'Bo')
    >>> PredictedMention(0, 1, entities=["Ann"])
    PredictedMention(start=0, end=1, entity='Ann')
    """

    start: int
    end: int
    entity: str | int | None = None
    entities: Sequence[str | int] | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        if self.entity is None and (not self.entities or isinstance(self.entities, str)):
            raise TypeError("a mention needs an `entity`, or a list of `entities`")
        if self.entities is not None:
            distinct = tuple({str(entity): entity for entity in self.entities}.values())
            force_setattr(self, "entities", distinct if len(distinct) > 1 else None)
            if self.entity is None and len(distinct) == 1:
                force_setattr(self, "entity", distinct[0])

    @property
    def is_plural(self) -> bool:
        return self.entity is None

    @property
    def referents(self) -> Sequence[str | int]:
        """The one entity, or the several. Where a file gives both keys, `entity` counts."""
        return (self.entities or ()) if self.entity is None else (self.entity,)

    def fault(self, turn_length: int) -> str | None:
        """Say why this is no span of a turn with so many tokens, if it is not."""
        span = f"mention [{self.start}, {self.end})"
        if self.start >= self.end:
            return f"{span} is empty; ends are exclusive"
        if self.start < 0 or self.end > turn_length:
            return f"{span} is outside its turn, whose tokens are [0, {turn_length})"
        return None


def are_parts_of(parts: Sequence[Span], start: int) -> bool:
    """Whether they are in order, and begin where their mention does."""
    return not parts or (parts[0][0] == start and all(a <= b for a, b in pairwise(chain(*parts))))


def token_span(token_offsets: list[tuple[int, int]], start: int, end: int) -> tuple[int, int]:
    """Widen the characters `[start, end)` to whole tokens. Raises ValueError if they touch none."""
    first = bisect_right(token_offsets, start, key=lambda offsets: offsets[1])
    stop = bisect_left(token_offsets, end, key=lambda offsets: offsets[0])
    if start >= end or first >= stop:
        raise ValueError(f"characters [{start}, {end}) touch no token")
    return first, stop


def span_text(text: str, token_offsets: list[tuple[int, int]], start: int, end: int) -> str:
    """Return the part of `text` that the tokens `[start, end)` cover."""
    return text[token_offsets[start][0] : token_offsets[end - 1][1]]


def join_tokens(tokens: Iterable[str]) -> tuple[str, list[tuple[int, int]]]:
    """Make a text and its token offsets for a source that has only tokens."""
    words = list(tokens)
    offsets = []
    position = 0
    for word in words:
        offsets.append((position, position + len(word)))
        position += len(word) + 1
    return " ".join(words), offsets
