"""Link scores: is each later mention tied to the right earlier one?

Unlike the cluster metrics, they have an outcome for each mention, so they can be split by its kind.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from corefbench.tasks.coref.aligned_dialogue import Key


class Link(NamedTuple):
    """What is known of an anaphor, which is a mention whose entity has an earlier mention."""

    antecedent: Key
    """The nearest earlier mention of its entity, on this side."""
    right: bool
    """Whether the predictions tie it to a mention of its gold entity."""


class Links(NamedTuple):
    """One dialogue's links, each under its anaphor."""

    gold: dict[Key, Link]
    predicted: dict[Key, Link]


def find_links(gold: Mapping[Key, Hashable], predicted: Mapping[Key, Hashable]) -> Links:
    """Both arguments give the entity of each mention of one dialogue, by spans over all of it."""
    guessed = _antecedents(predicted)
    right = {
        anaphor
        for anaphor, antecedent in guessed.items()
        if anaphor in gold and antecedent in gold and gold[anaphor] == gold[antecedent]
    }
    return Links(
        gold={span: Link(earlier, span in right) for span, earlier in _antecedents(gold).items()},
        predicted={span: Link(earlier, span in right) for span, earlier in guessed.items()},
    )


def _antecedents(entities: Mapping[Key, Hashable]) -> dict[Key, Key]:
    latest: dict[Hashable, Key] = {}
    antecedents = {}
    for span in sorted(entities):
        if entities[span] in latest:
            antecedents[span] = latest[entities[span]]
        latest[entities[span]] = span
    return antecedents
