"""Short names for systems that are known only by their files."""

from collections.abc import Collection, Sequence
from pathlib import Path

from corefbench.terminal import printable

_SUFFIXES = (".gz", ".jsonl", ".jsonlines", ".json", ".conllu", ".conll")


def names_of(paths: Sequence[Path], taken: Collection[str] = ()) -> list[str]:
    """Use the files' names if those tell them apart, else their folders', else the whole paths."""
    stems = [_stem(path) for path in paths]
    folders = [path.absolute().parent.name for path in paths]
    both = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
    choices = [stems, folders, both] if len(set(stems)) == 1 else [stems, both]
    chosen = next((c for c in choices if len(set(c)) == len(set(paths))), [*map(str, paths)])
    names: list[str] = []
    # A file's name may hold bytes that are no text, which JSON cannot carry.
    for name in map(printable, chosen):
        unique, number = name, 1
        while unique in names or unique in taken:
            number += 1
            unique = f"{name} ({number})"
        names.append(unique)
    return names


def _stem(path: Path) -> str:
    name = path.name
    for suffix in _SUFFIXES:
        name = name.removesuffix(suffix)
    return name or path.name
