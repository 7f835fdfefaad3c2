"""Changes to the training dialogues: missing labels, and other names, capitals and punctuation."""

import random
import tomllib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from corefbench.baselines.stream.settings import StreamSettings
from corefbench.language.pronouns import PRONOUNS, pronoun_of
from corefbench.schema import Dialogue, Mention, Turn

_CASUAL_SPEAKERS = 0.8
_UNPUNCTUATED = 0.6
_NICKNAME_LETTERS = (3, 4)
_SEXES = ("male", "female")
_FEWEST_LABELS = 5
_AGREEMENT = 0.9


class Augmenter:
    """Varies dialogues, so that the model leans on no cast, capitals or punctuation.

    It changes tokens, speakers and spans. A turn's text, which training never reads, is left.
    """

    def __init__(self, dialogues: Sequence[Dialogue], settings: StreamSettings) -> None:
        turns = [turn for dialogue in dialogues for turn in dialogue.turns]
        self._settings = settings
        self._casts = _casts_of(dialogues)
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
        return [_with_words(turn, words) for turn in turns]


def _with_words(turn: Turn, words: Mapping[str, str]) -> Turn:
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


def complete_names(dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    """Label each word that its corpus elsewhere treats as the name of one of its speakers.

    A name without a label would teach that it refers to no one. This needs entity ids that are
    speakers' names. Other data is left as it is.
    """
    casts = _casts_of(dialogues)
    return [replace(d, turns=[_complete(t, casts[d.corpus]) for t in d.turns]) for d in dialogues]


def _casts_of(dialogues: Sequence[Dialogue]) -> dict[str, dict[str, str]]:
    """Give `_speakers_by_word` for each corpus apart, since another may have its own Carol."""
    return {
        corpus: _speakers_by_word(
            [turn for d in dialogues if d.corpus == corpus for turn in d.turns]
        )
        for corpus in {dialogue.corpus for dialogue in dialogues}
    }


def _speakers_by_word(turns: Sequence[Turn]) -> dict[str, str]:
    """Find the words that are labelled, often and almost always, as the name of one speaker."""
    speakers = {speaker for turn in turns for speaker in turn.speakers}
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        for mention in turn.singular_mentions:
            word = turn.tokens[mention.start]
            if mention.end - mention.start == 1 and word.istitle() and word.lower() not in PRONOUNS:
                labels[word].update(mention.entities)
    return {
        word: entity
        for word, entities in labels.items()
        for entity, count in entities.most_common(1)
        if count >= max(_FEWEST_LABELS, _AGREEMENT * entities.total())
        # The first letters tell a name or nickname from a word such as "Honey".
        and entity in speakers
        and entity.startswith(word[:2])
    }


def _complete(turn: Turn, names: Mapping[str, str]) -> Turn:
    labelled = {index for mention in turn.mentions for index in range(mention.start, mention.end)}
    added = [
        Mention(index, index + 1, word, [names[word]])
        for index, word in enumerate(turn.tokens)
        if word in names and index not in labelled
    ]
    return replace(turn, mentions=[*turn.mentions, *added])


@cache
def word_lists() -> dict[str, list[str]]:
    """First names, by sex. The lists are model-written."""
    text = (Path(__file__).with_name("data") / "word-lists.toml").read_text(encoding="utf-8")
    return {
        name: " ".join(items.split()).split(", ") for name, items in tomllib.loads(text).items()
    }
