"""What there is: the built-in corpora on this machine, and the size of any corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from corefbench.errors import CorefbenchError, warn
from corefbench.loaders.corpus import Corpus
from corefbench.loaders.counts import CorpusCounts, count_corpus
from corefbench.loaders.gold import is_on_disk, load_gold, load_splits
from corefbench.loaders.registry import CORPORA
from corefbench.schema import SPLITS


class CorpusStatus(Struct, frozen=True):
    summary: str
    licence: str
    licensed: bool
    rankable: bool
    domains: tuple[str, ...]
    on_disk: dict[str, tuple[str, ...]]
    """For each split that has files, the domains that have all of theirs."""


def list_corpora() -> dict[str, CorpusStatus]:
    """Describe the built-in corpora, without downloading any.

    >>> list(list_corpora()["sample"].on_disk)
    ['train', 'validation', 'test']
    """
    return {
        name: CorpusStatus(c.summary, c.licence, c.licensed, c.rankable, c.domains, _on_disk(c))
        for name, c in CORPORA.items()
    }


def corpus_stats(
    corpus: str | Path,
    split: str | None = None,
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    **reading: Any,
) -> dict[str, CorpusCounts]:
    """Count one split, or each that can be had. A user's file has the one split `all`.

    >>> corpus_stats("sample")["test"].turns
    54
    """
    if split is None:
        golds = load_splits(corpus, data_dir=data_dir, domains=domains, **reading)
    else:
        golds = [load_gold(corpus, split, data_dir=data_dir, domains=domains, **reading)]
    return {gold.split or "all": count_corpus(gold.dialogues) for gold in golds}


def _on_disk(corpus: Corpus) -> dict[str, tuple[str, ...]]:
    found = {}
    try:
        for split in SPLITS:
            if is_on_disk(corpus.name, split):
                found[split] = corpus.domains
            elif some := [d for d in corpus.domains if is_on_disk(corpus.name, split, domains=[d])]:
                found[split] = tuple(some)
    except CorefbenchError as error:
        warn(f"{corpus.name} cannot be read. {error}")
    return found
