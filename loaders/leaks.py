"""Which validation and test dialogues of the corpora a user's training data holds."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from msgspec import Struct

from corefbench.errors import warn
from corefbench.formats import export
from corefbench.formats.output import refuse_existing, refuse_input
from corefbench.loaders.gold import built_in, is_on_disk, load_at_hand, load_gold, load_splits
from corefbench.loaders.overlap import shared_dialogues
from corefbench.loaders.registry import CORPORA, SUITES
from corefbench.schema import Dialogue, Gold

_HELD_OUT = ("validation", "test")


class Overlap(Struct, frozen=True):
    """Of one held-out split."""

    corpus: str
    split: str | None
    domains: tuple[str, ...]
    """Empty if all were checked."""
    dialogues: int
    shared: dict[str, list[str]]
    """For each of its dialogues whose text is in the data, the ids that it has there."""


def overlap(
    data: str | Path,
    corpora: Sequence[str | Path] = (),
    *,
    output: str | Path | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> list[Overlap]:
    """Find the validation and test dialogues whose text is in `data`, whatever their ids.

    Args:
        data: A file or folder, or a built-in corpus, of which the train split is taken.
        corpora: Built-in names, or files. By default, those of the suite `all` that can be had.
        output: A file for `data` without the dialogues that were found.

    >>> [len(found.shared) for found in overlap("sample", ["sample"])]
    [0, 0]
    """
    training = load_gold(data, "train", **({} if built_in(data) else reading))
    held_out = _held_out([corpora] if isinstance(corpora, str | Path) else corpora, reading)
    if output is not None:
        refuse_input(Path(output), [path for gold in (training, *held_out) for path in gold.inputs])
        refuse_existing(Path(output), overwrite=overwrite)
    found = []
    for gold in held_out:
        shared: dict[str, list[str]] = {dialogue.dialogue_id: [] for dialogue in gold.dialogues}
        for own, other in shared_dialogues(training.dialogues, gold.dialogues):
            shared[other.dialogue_id].append(own.dialogue_id)
        shared = {name: ids for name, ids in shared.items() if ids}
        found.append(Overlap(gold.corpus, gold.split, gold.domains, len(gold.dialogues), shared))
    if output is not None:
        leaked = {name for each in found for ids in each.shared.values() for name in ids}
        kept = [dialogue for dialogue in training.dialogues if dialogue.dialogue_id not in leaked]
        export(kept, output, overwrite=overwrite)
    return found


def seen_in_training(sources: Mapping[str | Path, Sequence[Dialogue]]) -> dict[str, list[str]]:
    """Name the held-out dialogues with their text, of each corpus of the suite that is on disk.

    A built-in corpus's own train split does not count against it.
    """
    seen: dict[str, list[str]] = {}
    owners = {source: (c.turns_of or c.name) for source in sources if (c := built_in(source))}
    for corpus, split in product(SUITES["all"], reversed(_HELD_OUT)):
        others = [d for source, own in sources.items() if owners.get(source) != corpus for d in own]
        domains = [d for d in CORPORA[corpus].domains if is_on_disk(corpus, split, domains=[d])]
        if not others:
            seen[corpus] = []
        elif domains and (split == "test" or corpus in seen):
            pairs = shared_dialogues(others, load_gold(corpus, split, domains=domains).dialogues)
            seen[corpus] = sorted({*seen.get(corpus, ()), *(p.held_out.dialogue_id for p in pairs)})
    return seen


def _held_out(corpora: Sequence[str | Path], reading: dict[str, Any]) -> list[Gold]:
    golds, errors = [], []
    for corpus in corpora or SUITES["all"]:
        if not built_in(corpus):
            splits = load_splits(corpus, **reading)
            golds += [gold for gold in splits if gold.split != "train"] or splits
            continue
        for split in _HELD_OUT:
            gold, absent, error = load_at_hand(str(corpus), split)
            if error and corpora and not gold:
                raise error
            golds += [gold] if gold else []
            errors += [(f"{absent} ({split})", error)] if error else []
    if not golds:
        raise errors[0][1]
    for part, error in errors:
        warn(f"not checked: {part}. {str(error).splitlines()[0]}")
    return golds
