"""Finds plural pronouns, and the people whom they stand for."""

from collections.abc import Sequence

from corefbench.baselines.rules import lexicon
from corefbench.language.pronouns import PRONOUNS

_MOST_PRESENT = 8
_PAIR_TURNS = 5
"""For so many turns, two people who were named together are what "we" or "they" means."""


def plural_person(words: Sequence[str], index: int) -> int | None:
    """The grammatical person of the word at `index`, if it is a plural pronoun."""
    word, following = words[index], "".join(words[index + 1 : index + 2])
    if word in ("'s", "\u2019s") and index and words[index - 1] == "let":
        return 1
    if not (pronoun := PRONOUNS.get(word)):
        return None
    is_group = pronoun.person == 2 and following in lexicon.GROUP_WORDS
    return pronoun.person if is_group or pronoun.number == "plural" else None


class Participants:
    """Who has spoken in one dialogue, and who was last named together. People are numbers."""

    def __init__(self) -> None:
        self._present: list[int] = []
        self._pair: list[int] = []
        self._age = 0

    def add_speaker(self, speaker: int) -> None:
        others = (other for other in self._present if other != speaker)
        self._present = [speaker, *others][:_MOST_PRESENT]
        self._age += 1

    def join(self, one: int, other: int) -> None:
        """Note a coordination, such as "Ann and I"."""
        if one != other:
            self._pair, self._age = [one, other], 0

    def referents(self, words: Sequence[str], index: int, addressee: int) -> list[int]:
        """Those of the plural pronoun at `index`. Fewer than two means that we cannot tell."""
        speaker, *others = self._present
        listeners = [*dict.fromkeys([addressee, *others])]
        pair = self._pair if self._age <= _PAIR_TURNS else []
        person = plural_person(words, index)
        if person == 1:
            return pair if speaker in pair else [speaker, *listeners[:2]]
        if person == 2:
            return listeners[:2] if {"two", "both"} & {*words[index + 1 : index + 2]} else listeners
        return pair if person == 3 and speaker not in pair else []
