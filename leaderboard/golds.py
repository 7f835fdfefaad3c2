"""Loads the gold that submissions name, each split once."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from corefbench.errors import CorefbenchError, excerpt
from corefbench.loaders import CORPORA, MissingDataError, load_gold
from corefbench.schema import Gold

_FRIENDS = ("friends", "friends-lumped")


def same_turns(corpus: str) -> tuple[str, ...]:
    """The corpora on which a file made for `corpus` is scored."""
    return _FRIENDS if corpus in _FRIENDS else (corpus,)


class Golds:
    def __init__(self, data_dirs: Mapping[str, str | Path] | None) -> None:
        self._data_dirs = {
            corpus: folder
            for name, folder in (data_dirs or {}).items()
            for corpus in same_turns(_built_in(name))
        }
        self._loaded: dict[tuple[str, ...], Gold | MissingDataError] = {}

    def load(self, corpus: str, split: str, domains: Sequence[str]) -> Gold | None:
        """Return None for a licensed corpus that is not on disk, unless its folder was named."""
        key = (_built_in(corpus), split, *sorted(set(domains)))
        if key not in self._loaded:
            try:
                folder = self._data_dirs.get(corpus)
                self._loaded[key] = load_gold(corpus, split, data_dir=folder, domains=domains)
            except MissingDataError as error:
                self._loaded[key] = error
        found = self._loaded[key]
        if isinstance(found, Gold):
            return found
        if CORPORA[corpus].licensed and corpus not in self._data_dirs:
            return None
        raise found


def _built_in(corpus: str) -> str:
    """`load_gold` would take any other name for a path, and read that file."""
    if corpus not in CORPORA:
        raise CorefbenchError(
            f"the leaderboard has no corpus {excerpt(corpus)}. It has {', '.join(CORPORA)}."
        )
    return corpus
