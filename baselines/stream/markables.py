"""What the model keeps of a mention, and the order in which a turn's mentions are resolved."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate

from corefbench.baselines.spans import is_set_off
from corefbench.baselines.stream.reading import TurnInput, ending_of
from corefbench.language.pronouns import PRONOUNS, Pronoun
from corefbench.schema import Span


class Kind(IntEnum):
    HEADER = 0
    """Not a mention in the text: it stands for the speaker of its turn."""
    I = 1  # noqa: E741
    YOU = 2
    HE = 3
    SHE = 4
    IT = 5
    WE = 6
    THEY = 7
    DEMONSTRATIVE = 8
    NAME = 9
    NOMINAL = 10


def _kind(pronoun: Pronoun) -> Kind:
    if pronoun.person == 1:
        return Kind.I if pronoun.number == "singular" else Kind.WE
    if pronoun.person == 2:
        return Kind.YOU
    return {"male": Kind.HE, "female": Kind.SHE, "neuter": Kind.IT, None: Kind.THEY}[pronoun.gender]


_DEMONSTRATIVES = ("this", "that", "these", "those")
_PRONOUNS = {word: _kind(pronoun) for word, pronoun in PRONOUNS.items()}
_PRONOUNS |= dict.fromkeys(_DEMONSTRATIVES, Kind.DEMONSTRATIVE)
_DEFINITE = frozenset({"the", *_DEMONSTRATIVES})
_INDEFINITE = frozenset({"a", "an", "some", "any", "another", "no", "every"})
_POSSESSIVE = frozenset({"my", "your", "his", "her", "its", "our", "their", "'s"})
_DETERMINERS = (_DEFINITE, _INDEFINITE, _POSSESSIVE)
_AFTER_HEAD = frozenset(
    {"of", "in", "on", "at", "for", "with", "from", "to", "by", "about", "like", "that", "who"}
    | {"which", "where", "i", "you", "we", "they", "he", "she", ",", "("}
)
_GREETINGS = frozenset(
    {"hi", "hey", "hello", "bye", "oh", "thanks", "okay", "sorry", "look", "you"}
)
_BE = frozenset({"am", "are", "is", "was", "were", "be", "'m", "'re", "'s"})
_FUNCTION_WORDS = _AFTER_HEAD.union(*_DETERMINERS, _PRONOUNS, _BE, {"and", "or", "one", "all"})
_GROUPS = frozenset({"both", "two", "three", "all", "you", "us", "them", "each"})
_QUOTES = frozenset({'"', "``", "''", "\u201c", "\u201d"})


@dataclass(frozen=True, slots=True, eq=False)
class Markable:
    """A mention or a header, apart from its entity."""

    kind: Kind
    span: Span
    """Tokens of its turn. A header's is empty."""
    pieces: tuple[int, int, int]
    """Where its first piece, its last piece and its head word lie in the turn's input."""
    sentence: int
    words: tuple[str, ...]
    """In lower case and without a determiner. A header has the speaker's name, if that is seen."""
    head: str
    determiner: int = 0
    is_vocative: bool = False
    is_quoted: bool = False
    is_subject: bool = False
    """Whether a form of "be" follows it."""
    is_predicate: bool = False
    """Whether a form of "be" comes shortly before it."""
    is_possessed: bool = False
    ending: int = 0
    """Of its sentence."""
    gender_score: int = 0
    """How male (up to 2) or female (down to -2) its head word is to the pretrained encoder."""
    lemmas: frozenset[str] = frozenset()
    """Its content words, without a plural's ending."""
    is_plural: bool = False
    is_initial: bool = False
    """Whether it begins its sentence."""
    is_nested: bool = False
    is_pronoun: bool = False
    addresses: bool = False
    describes: bool = False
    """Whether it speaks of its entity in the third person."""

    @property
    def is_anaphor(self) -> bool:
        """Whether it is a third-person pronoun or a demonstrative."""
        return self.is_pronoun and self.describes

    @property
    def may_have_members(self) -> bool:
        """Whether it could stand for several entities, as "we", "you two" and "both" can."""
        return self.is_plural or self.kind is Kind.YOU or not _GROUPS.isdisjoint(self.words)

    @property
    def stem(self) -> str:
        """As much of the head word as a nickname tends to keep."""
        return self.head[:3]


def markables_of(turn: TurnInput, spans: Iterable[Span]) -> list[Markable]:
    """Describe a turn's header and mentions, in the order in which they are to be resolved.

    That is the order of the text, except that a vocative tells who "you" is and so goes first: the
    turn's first vocative before all other mentions, and any other before the rest of its sentence.
    """
    name = turn.speaker.name
    header = Markable(
        Kind.HEADER,
        (0, 0),
        (0, turn.bounds[0] - 1, 1),
        0,
        name,
        name[0] if name else "",
        lemmas=frozenset(map(lemma, name)),
    )
    words = [token.lower().replace("\u2019", "'") for token in turn.tokens]
    quotes = list(accumulate(word in _QUOTES for word in words))
    ordered = sorted(spans, key=lambda span: (span[0], -span[1]))
    reaches = accumulate((end for _, end in ordered), max, initial=0)
    nested = {span for span, reach in zip(ordered, reaches, strict=False) if span[1] <= reach}
    markables = [
        _markable(turn, words, span, quotes[span[0]] % 2 == 1, span in nested)
        for span in sorted(ordered)
    ]
    first = next((markable for markable in markables if markable.is_vocative), None)
    markables.sort(
        key=lambda markable: (markable is not first, markable.sentence, not markable.is_vocative)
    )
    return [header, *markables]


def _markable(
    turn: TurnInput, words: list[str], span: Span, is_quoted: bool, is_nested: bool
) -> Markable:
    start, end = span
    head = _head(words, span)
    before = words[start - 1] if start else ""
    after = words[end] if end < len(words) else ""
    kind = _PRONOUNS.get(words[start]) if end - start == 1 else None
    is_vocative = kind is None and end - start <= 3 and is_set_off(words, start, end, _GREETINGS)
    if kind is None:
        kind = Kind.NAME if turn.tokens[head][:1].isupper() else Kind.NOMINAL
    inside = end - start > 1 and any(words[start] in group for group in _DETERMINERS)
    # Some corpora mark only the noun, so that its determiner precedes the mention.
    determiner = words[start] if inside else before
    addresses = kind is Kind.YOU or (is_vocative and not inside)
    return Markable(
        kind=kind,
        span=span,
        pieces=(turn.bounds[start], turn.bounds[end] - 1, turn.bounds[head]),
        sentence=turn.sentences[start],
        words=tuple(words[start + inside : end]),
        head=words[head],
        determiner=next((n for n, group in enumerate(_DETERMINERS, 1) if determiner in group), 0),
        is_vocative=is_vocative and not inside,
        is_quoted=is_quoted,
        is_subject=after in _BE,
        is_predicate=not _BE.isdisjoint(words[max(start - 4, 0) : start]),
        is_possessed=determiner in _POSSESSIVE,
        ending=ending_of(words[bisect_right(turn.sentences, turn.sentences[start]) - 1]),
        lemmas=frozenset(
            lemma(w) for w in words[start:end] if w not in _FUNCTION_WORDS and w[:1].isalnum()
        ),
        is_plural=kind in (Kind.WE, Kind.THEY)
        or words[start] in ("these", "those")
        or (
            kind >= Kind.NAME and (lemma(words[head]) != words[head] or "and" in words[start:head])
        ),
        is_initial=start == 0 or turn.sentences[start - 1] != turn.sentences[start],
        is_nested=is_nested,
        is_pronoun=kind < Kind.NAME,
        addresses=addresses,
        describes=not addresses and kind not in (Kind.I, Kind.WE),
    )


def head_span(tokens: Sequence[str], span: Span) -> Span:
    """Narrow a phrase to its head noun, or to the name or time that it holds."""
    start, end = span
    words = {at: tokens[at].lower() for at in range(start, end)}
    head = _head(words, span)
    determined = end - start > 1 and any(words[start] in group for group in _DETERMINERS)
    if not (tokens[head][:1].isupper() or any(word[:1].isdigit() for word in words.values())):
        return (head, head + 1) if determined or head == end - 1 else span
    if determined and tokens[start].islower():
        start = next((at for at in range(start + 1, head) if not tokens[at].islower()), head)
    return start, end - (end - start > 1 and words[end - 1] in ("'s", "'"))


def _head(words: Sequence[str] | Mapping[int, str], span: Span) -> int:
    start, end = span
    head = next((at - 1 for at in range(start + 1, end) if words[at] in _AFTER_HEAD), end - 1)
    return head - (head > start and words[head] in ("'s", "'"))


def lemma(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui" else word
