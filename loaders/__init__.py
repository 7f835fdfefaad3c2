"""The corpora in one schema. Importing this loads neither `datasets` nor pyarrow."""

from corefbench.loaders.corpus import Corpus, MissingDataError
from corefbench.loaders.gold import is_on_disk, load_dialogues, load_gold, split_name
from corefbench.loaders.registry import CORPORA

__all__ = [
    "CORPORA",
    "Corpus",
    "MissingDataError",
    "is_on_disk",
    "load_dialogues",
    "load_gold",
    "split_name",
]
