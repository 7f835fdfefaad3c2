"""Varying the training dialogues, so that the model leans on no cast, capitals or punctuation."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from corefbench.baselines.stream.names import casts_of
from corefbench.baselines.stream.settings import StreamSettings
from corefbench.baselines.stream.word_lists import word_lists
from corefbench.language.pronouns import pronoun_of
from corefbench.schema import Dialogue, Turn

_CASUAL_SPEAKERS = 0.8
_UNPUNCTUATED = 0.6
_NICKNAME_LETTERS = (3, 4)
_SEXES = ("male", "female")


class Augmenter:
    """Changes tokens, speakers and spans. A turn's text, which training never reads, is left."""

    def __init__(self, dialogues: Sequence[Dialogue], settings: StreamSettings) -> None:
        turns = [turn for dialogue in dialogues for turn in dialogue.turns]
        self._settings = settings
        self._casts = casts_of(dialogues)
        self._genders = _genders(turns)

    def vary(self, dialogue: Dialogue, rng: random.Random) -> Dialogue:
        turns = dialogue.turns
        if rng.random() < self._settings.renaming:
            turns = self._renamed(turns, self._casts[dialogue.corpus], rng)
        if rng.random() < self._settings.casual_typing:
            voices = dict.fromkeys(tuple(turn.speakers) for turn in turns)
            casual = [voice for voice in voices if rng.random() < _CASUAL_SPEAKERS]
            bare = [voice for voice in casual if rng.random() < _UNPUNCTUATED]
            turns = [in_lower_case(t) if tuple(t.speakers) in casual else t for t in turns]
            turns = [without_punctuation(t) if tuple(t.speakers) in bare else t for t in turns]
        return replace(dialogue, turns=turns)

    def _renamed(
        self, turns: Sequence[Turn], cast: Mapping[str, str], rng: random.Random
    ) -> list[Turn]:
        """Give the corpus's regular speakers other first names, and nicknames to match."""
        pools = {sex: rng.sample(word_lists()[sex], len(word_lists()[sex])) for sex in _SEXES}
        words: dict[str, str] = {}
        for person in sorted(set(cast.values())):
            if pool := pools.get(self._genders.get(person, "")):
                name = pool.pop()
                nickname = name[: rng.choice(_NICKNAME_LETTERS)]
                words |= {word: nickname for word, who in cast.items() if who == person}
                words[person.split()[0]] = name
        return [with_words(turn, words) for turn in turns]


def with_words(turn: Turn, words: Mapping[str, str]) -> Turn:
    """Replace words in a turn's tokens, and in the names of its speakers and entities."""

    def renamed(names: list[str]) -> list[str]:
        return [" ".join(words.get(word, word) for word in name.split(" ")) for name in names]

    return replace(
        turn,
        tokens=[words.get(token, token) for token in turn.tokens],
        speakers=renamed(turn.speakers),
        mentions=[replace(m, entities=renamed(m.entities)) for m in turn.mentions],
    )


def in_lower_case(turn: Turn) -> Turn:
    return replace(turn, tokens=[token.lower() for token in turn.tokens])


def without_punctuation(turn: Turn) -> Turn:
    kept = [any(map(str.isalnum, token)) for token in turn.tokens]
    place = list(accumulate(kept, initial=0))
    mentions = {(place[m.start], place[m.end]): m for m in turn.mentions}
    return replace(
        turn,
        tokens=[token for token, keep in zip(turn.tokens, kept, strict=True) if keep],
        token_offsets=[at for at, keep in zip(turn.token_offsets, kept, strict=True) if keep],
        sentence_starts=[0] if any(kept) else [],
        mentions=[replace(m, start=s, end=e) for (s, e), m in mentions.items() if s < e],
    )


def _genders(turns: Sequence[Turn]) -> dict[str, str]:
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        for mention in turn.singular_mentions:
            pronoun = pronoun_of(turn.tokens[mention.start : mention.end])
            if pronoun and pronoun.gender:
                votes[mention.entities[0]][pronoun.gender] += 1
    return {entity: genders.most_common(1)[0][0] for entity, genders in votes.items()}
