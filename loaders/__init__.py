"""The corpora in one schema.

`datasets` and pyarrow take longer to import than a test set takes to score, so the functions that
need them import them when called.
"""

from corefbench.loaders.corpus import Corpus, Loaded, MissingDataError, Request, Sources
from corefbench.loaders.counts import CorpusCounts, count_corpus
from corefbench.loaders.dataset import load_dataset
from corefbench.loaders.gold import is_on_disk, load_dialogues, load_gold, load_splits, split_name
from corefbench.loaders.parquet import prepare
from corefbench.loaders.registry import CORPORA

__all__ = [
    "CORPORA",
    "Corpus",
    "CorpusCounts",
    "Loaded",
    "MissingDataError",
    "Request",
    "Sources",
    "count_corpus",
    "is_on_disk",
    "load_dataset",
    "load_dialogues",
    "load_gold",
    "load_splits",
    "prepare",
    "split_name",
]
