"""Scores predictions on the gold that their conditions name. Each split is loaded once."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from corefbench.formats import PredictionFile
from corefbench.leaderboard.conditions import Conditions, named_corpus, recorded, same_turns
from corefbench.loaders import MissingDataError, load_gold
from corefbench.schema import Gold
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.scoring import evaluate


class Golds:
    def __init__(self, data_dirs: Mapping[str, str | Path] | None) -> None:
        named = (data_dirs or {}).items()
        self._data_dirs = {corpus: folder for name, folder in named for corpus in same_turns(name)}
        self._loaded: dict[tuple[str, ...], Gold | MissingDataError] = {}

    def evaluate(self, file: PredictionFile, conditions: Conditions) -> Evaluation | None:
        """Return None for a licensed corpus that is not on disk, unless its folder was named."""
        corpus = named_corpus(conditions.corpus)
        split, domains = conditions.split, conditions.domains
        folder = self._data_dirs.get(corpus.name)
        key = (corpus.name, split, *sorted(set(domains)))
        if key not in self._loaded:
            try:
                self._loaded[key] = load_gold(corpus.name, split, data_dir=folder, domains=domains)
            except MissingDataError as error:
                self._loaded[key] = error
        if isinstance(gold := self._loaded[key], MissingDataError):
            if corpus.licensed and folder is None:
                return None
            raise gold
        # The header prevails, so that a contradiction does not hide the file's other faults.
        given = recorded(file.header).get("gold_mentions", conditions.gold_mentions)
        # But its rules do not: the claim's rules name the table.
        file = replace(file, header=file.header and replace(file.header, rules=None))
        return evaluate(file, gold, task=conditions.task, gold_mentions=given, **conditions.options)
