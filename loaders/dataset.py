"""A corpus as Hugging Face `datasets` objects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.fingerprints import fingerprint
from corefbench.loaders.gold import built_in, load_gold, load_splits
from corefbench.loaders.tables import Rows, dataset_split, to_table
from corefbench.schema import Gold


def load_dataset(
    corpus: str | Path,
    split: str | None = None,
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    rows: Rows = "turns",
    streaming: bool = False,
    **reading: Any,
) -> Any:
    """Load a corpus with one row per turn, or per dialogue with `rows="dialogues"`.

    With a split the result is a `Dataset`. Without, it is a `DatasetDict` of the splits that can
    be had, with a warning for each other. `streaming=True` gives their iterable counterparts.

    >>> load_dataset("sample", split="test")[0]["speakers"]
    ['Ann']
    """
    import datasets

    if rows not in get_args(Rows):
        raise CorefbenchError(f'rows is {excerpt(rows)}. Use "turns" or "dialogues".')

    def build(gold: Gold) -> Any:
        dataset = _in_memory(gold, rows, corpus)
        return dataset.to_iterable_dataset() if streaming else dataset

    if split is not None:
        return build(load_gold(corpus, split, data_dir=data_dir, domains=domains, **reading))
    golds = load_splits(corpus, data_dir=data_dir, domains=domains, **reading)
    by_split = {dataset_split(gold): build(gold) for gold in golds}
    return datasets.IterableDatasetDict(by_split) if streaming else datasets.DatasetDict(by_split)


def _in_memory(gold: Gold, rows: Rows, corpus: str | Path) -> Any:
    """Bypass the cache of `datasets`: the corpora are small, and so nothing can be stale."""
    import datasets

    info = datasets.DatasetInfo(dataset_name=gold.corpus)
    if entry := built_in(corpus):
        info.description, info.license, info.citation = entry.summary, entry.licence, entry.citation
    return datasets.Dataset(
        to_table(gold, rows),
        info=info,
        split=datasets.NamedSplit(dataset_split(gold)),
        fingerprint=fingerprint([rows.encode(), msgspec.json.encode(gold.dialogues)]),
    )
