"""Filling gaps in training data: a name without a label would teach that it refers to no one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from corefbench.language.pronouns import PRONOUNS
from corefbench.schema import Dialogue, Mention, Turn

_FEWEST_LABELS = 5
_AGREEMENT = 0.9


def complete_names(dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    """Label each word that its corpus elsewhere treats as the name of one of its speakers.

    This needs entity ids that are speakers' names, as in Friends. Other data is left as it is.
    """
    casts = casts_of(dialogues)
    return [replace(d, turns=[_complete(t, casts[d.corpus]) for t in d.turns]) for d in dialogues]


def casts_of(dialogues: Sequence[Dialogue]) -> dict[str, dict[str, str]]:
    """Give `speakers_by_word` for each corpus apart, since another may have its own Carol."""
    return {
        corpus: speakers_by_word(
            [turn for d in dialogues if d.corpus == corpus for turn in d.turns]
        )
        for corpus in {dialogue.corpus for dialogue in dialogues}
    }


def speakers_by_word(turns: Sequence[Turn]) -> dict[str, str]:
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
