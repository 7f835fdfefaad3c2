"""A corpus as Hugging Face `datasets` objects."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.fingerprints import fingerprint
from corefbench.loaders.gold import built_in, load_gold, load_splits
from corefbench.loaders.locate import user_path
from corefbench.loaders.tables import Rows, dataset_split, to_table
from corefbench.schema import SPLITS, Gold

_BUILDERS = ("json", "csv", "parquet", "text", "conll")


def load_dataset(
    corpus: str | Path,
    name: str | None = None,
    *,
    split: Any = None,
    data_files: Any = None,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    rows: Rows = "turns",
    streaming: bool = False,
    **reading: Any,
) -> Any:
    """Load a corpus as a `Dataset`, or without a split as a `DatasetDict` of all that can be had.

    Args:
        name: A domain, as the configuration's name. Without `split`, it may be a split instead.
        split: As `datasets` takes it: `test`, `test[:10%]`, `validation+test`, or a list of those.
        data_files: Your own files, as `datasets` takes them: a path or a pattern, a list, or a
            dict of those by split. They are sought in `corpus` if that is a folder.
        data_dir: The folder with a built-in corpus's source files, or with `data_files`.
        rows: `turns` for a row per turn, or `dialogues` for one per dialogue.
        streaming: Return the iterable counterparts.

    >>> load_dataset("sample", split="test[:2]")["speakers"][0]
    ['Ann']
    """
    import datasets

    if rows not in get_args(Rows):
        raise CorefbenchError(f'rows is {excerpt(rows)}. Use "turns" or "dialogues".')
    if split is None and name and name.split("[")[0].split("+")[0] in (*SPLITS, "dev", "eval"):
        name, split = None, name
    name = None if name in ("default", corpus) else name
    if name and domains:
        raise CorefbenchError(f"{excerpt(name)} names a domain, and so does {argument('domains')}.")
    reading["domains"] = [name] if name else domains
    own = None if data_files is None else _files(data_files, corpus, data_dir, reading)

    def golds() -> dict[str, Gold]:
        return own or {
            dataset_split(g): g for g in load_splits(corpus, data_dir=data_dir, **reading)
        }

    whole_as: dict[str | Path, str] = {}

    @cache
    def table(part: str) -> Any:
        if own and part not in own:
            raise CorefbenchError(
                f"`data_files` has no split {excerpt(part)}, only {', '.join(own)}."
            )
        gold = own[part] if own else load_gold(corpus, part, data_dir=data_dir, **reading)
        if not own and gold.split is None and whole_as.setdefault(corpus, part) != part:
            raise CorefbenchError(
                f"{corpus} has no splits, so it cannot be both {whole_as[corpus]} and {part}."
            )
        return _in_memory(gold, part if own else dataset_split(gold), rows)

    def select(wanted: Any) -> Any:
        if isinstance(wanted, list | tuple):
            return [*map(select, wanted)]
        dataset = _instructed("+".join(golds()) if wanted == "all" else wanted, table)
        return dataset.to_iterable_dataset() if streaming else dataset

    if split is not None:
        return select(split)
    by_split = {part: _in_memory(gold, part, rows) for part, gold in golds().items()}
    if streaming:
        return datasets.IterableDatasetDict(
            {n: d.to_iterable_dataset() for n, d in by_split.items()}
        )
    return datasets.DatasetDict(by_split)


class _Sizes(Mapping[str, int]):
    """Loads only the splits that an instruction asks for, since another may be absent."""

    def __init__(self, table: Callable[[str], Any]) -> None:
        self._table = table

    def __getitem__(self, split: str) -> int:
        return len(self._table(split))

    def __iter__(self) -> Iterator[str]:
        return iter(SPLITS)

    def __len__(self) -> int:
        return len(SPLITS)


def _instructed(split: Any, table: Callable[[str], Any]) -> Any:
    import datasets

    try:
        slices = datasets.ReadInstruction.from_spec(str(split)).to_absolute(_Sizes(table))
    except CorefbenchError:
        raise
    except ValueError as error:
        raise CorefbenchError(f"the split {excerpt(str(split))} cannot be read: {error}") from None
    parts = []
    for each in slices:
        whole = table(each.splitname)
        chosen = range(len(whole))[each.from_ : each.to]
        parts.append(whole if len(chosen) == len(whole) else whole.select(chosen or []))
    return parts[0] if len(parts) == 1 else datasets.concatenate_datasets(parts)


def _files(
    data_files: Any, corpus: str | Path, data_dir: str | Path | None, reading: dict[str, Any]
) -> dict[str, Gold]:
    """A `corpus` such as "json" says nothing, since a file's content tells its format."""
    from datasets.data_files import resolve_pattern, sanitize_patterns

    is_folder = not built_in(corpus) and user_path(corpus).is_dir()
    if not (is_folder or built_in(corpus) or corpus in _BUILDERS):
        raise CorefbenchError(
            f"{corpus} is no folder to find `data_files` in. For this one, pass '.'."
        )
    base = (user_path(corpus if is_folder else ".") / user_path(data_dir or ".")).absolute()
    golds = {}
    patterns = msgspec.to_builtins(data_files, enc_hook=str, str_keys=True)
    for split, listed in sanitize_patterns(patterns).items():
        if not re.fullmatch(r"\w+", split):
            raise CorefbenchError(
                f"{excerpt(split)} cannot name a split. Use letters, digits and _."
            )
        if not listed or any("://" in pattern for pattern in listed):
            raise CorefbenchError(f"`data_files` must name local files for {split}.")
        try:
            paths = [p for each in listed for p in resolve_pattern(str(user_path(each)), str(base))]
        except FileNotFoundError as error:
            raise CorefbenchError(f"`data_files`: {error}") from None
        files = [load_gold(Path(path), **reading) for path in dict.fromkeys(paths)]
        dialogues = [dialogue for file in files for dialogue in file.dialogues]
        ((name, count),) = Counter(d.dialogue_id for d in dialogues).most_common(1)
        if count > 1:
            raise CorefbenchError(
                f"the dialogue {name} is in {count} files of {split}. Ids must differ."
            )
        golds[split] = msgspec.structs.replace(files[0], dialogues=dialogues)
    return golds


def _in_memory(gold: Gold, split: str, rows: Rows) -> Any:
    """Bypass the cache of `datasets`: the corpora are small, and so nothing can be stale."""
    import datasets

    info = datasets.DatasetInfo(dataset_name=gold.corpus)
    if not gold.path and (entry := built_in(gold.corpus)):
        info.description, info.license, info.citation = entry.summary, entry.licence, entry.citation
    return datasets.Dataset(
        to_table(gold, rows),
        info=info,
        split=datasets.NamedSplit(split),
        fingerprint=fingerprint([rows.encode(), msgspec.json.encode(gold.dialogues)]),
    )
