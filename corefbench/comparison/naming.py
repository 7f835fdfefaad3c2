"""Short names for systems, from their files."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from corefbench.formats import PredictionFile
from corefbench.tasks.scoring import one_or_more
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


def named(systems: Any) -> Mapping[str, Any]:
    """Name what has no name yet: a file after its path, and all else by its place."""
    if isinstance(systems, Mapping):
        return systems
    sources = one_or_more(systems)
    paths = [
        Path(source) if isinstance(source, str | Path) else getattr(source, "path", None)
        for source in sources
    ]
    names = names_of([path or Path(f"system {n}") for n, path in enumerate(paths, 1)])
    return dict(zip(names, sources, strict=True))


def system_names(files: Sequence[PredictionFile]) -> list[str]:
    """Use the names in the files' headers, and the files' own only to tell those apart."""
    own = names_of([file.path for file in files])
    stated = [_stated_name(file) or name for file, name in zip(files, own, strict=True)]
    if len(set(stated)) == len(stated):
        return stated
    return [a if a == b else f"{a} ({b})" for a, b in zip(stated, own, strict=True)]


def _stated_name(file: PredictionFile) -> str:
    if not (file.header and file.header.system):
        return ""
    model = (file.header.options or {}).get("model")
    return printable(f"{file.header.system} {model}" if model else file.header.system)


def _stem(path: Path) -> str:
    name = path.name
    for suffix in _SUFFIXES:
        name = name.removesuffix(suffix)
    return name or path.name
