"""Annotation schemes. Corpora differ in what they mark, so the model is told which to follow."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

from corefbench.schema import Dialogue

Scheme: TypeAlias = Literal["people", "all", "litbank"]
"""`people` is that of Friends: single persons, by their head words. `all` is that of OntoNotes:
whole noun phrases for anything. `litbank` has whole phrases for people and places."""
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)

_MOST_THINGS = 0.05


def source_of(corpus: str) -> str:
    """Name a corpus or file without suffixes."""
    return corpus.partition(".")[0]


def schemes_of(dialogues: Iterable[Dialogue]) -> dict[str, Scheme]:
    """Give each corpus or file its scheme. One that hardly ever marks "it" marks only people."""
    marked: dict[str, list[bool]] = {}
    for dialogue in dialogues:
        own = marked.setdefault(dialogue.corpus, [])
        for turn in dialogue.turns:
            starts = {mention.start for mention in turn.mentions}
            own += [at in starts for at, token in enumerate(turn.tokens) if token.lower() == "it"]
    return {corpus: _scheme(source_of(corpus), own) for corpus, own in marked.items()}


def _scheme(source: str, marked: list[bool]) -> Scheme:
    if source == "litbank":
        return "litbank"
    return "all" if sum(marked) > _MOST_THINGS * len(marked) else "people"
