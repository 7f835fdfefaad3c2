"""A given mention, with all that its own turn says about it."""

from dataclasses import dataclass
from functools import cached_property

from corefbench.language.pronouns import Pronoun, pronoun_of
from corefbench.schema import GivenMention, Place, Utterance

WINDOW = 5


@dataclass(frozen=True, eq=False)
class Candidate:
    utterance: Utterance
    mention: GivenMention
    to_head: int
    """How many mentions further on its phrase ends: 2 for "the" in "the third song"."""
    phrase: tuple[int, int]
    """The tokens of that whole phrase."""

    @cached_property
    def place(self) -> Place:
        return Place(self.utterance.turn, self.mention.start, self.mention.end)

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return self.between(self.mention.start, self.mention.end)

    @cached_property
    def text(self) -> str:
        return " ".join(self.tokens).lower()

    @cached_property
    def pronoun(self) -> Pronoun | None:
        return pronoun_of(self.tokens)

    @cached_property
    def window(self) -> tuple[str, ...]:
        _, start, end = self.place
        return self.between(start - WINDOW, start) + self.between(end, end + WINDOW)

    def between(self, start: int, end: int) -> tuple[str, ...]:
        """The tokens `[start, end)`, as far as the turn has them."""
        return tuple(self.utterance.tokens[max(start, 0) : max(end, 0)])


def candidates(turn: Utterance) -> list[Candidate]:
    """Adjacent mentions that both have a reference type are taken for parts of one phrase."""
    mentions = sorted(turn.mentions or [], key=lambda mention: (mention.start, mention.end))
    heads = list(range(len(mentions)))
    part_at: dict[int, int] = {}
    phrase_starts = {}
    for index, mention in reversed(list(enumerate(mentions))):
        if mention.reference_types:
            heads[index] = heads[part_at.get(mention.end, index)]
            part_at[mention.start] = index
        phrase_starts[heads[index]] = mention.start
    return [
        Candidate(turn, mention, head - index, (phrase_starts[head], mentions[head].end))
        for index, (mention, head) in enumerate(zip(mentions, heads, strict=True))
    ]
