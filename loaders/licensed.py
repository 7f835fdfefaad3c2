"""Searching for a corpus that users bring themselves, in whatever layout they keep it."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from corefbench.errors import argument
from corefbench.loaders.corpus import MissingDataError, Request, Sources
from corefbench.loaders.locate import source_folders


def locate_licensed(
    corpus: str,
    catalogue: str,
    request: Request,
    choose: Callable[[list[Path]], list[Path]],
    wanted: str,
) -> Sources:
    """Take the first source folder in which `choose` finds files. `wanted` describes those."""
    folders = source_folders(corpus, request)
    for folder in folders:
        if paths := choose(list(_files_under(folder))):
            return Sources(paths)
    raise MissingDataError(
        f"{corpus}/{request.split} is not on disk. It is licensed by the Linguistic Data "
        f"Consortium as {catalogue}, so it cannot be downloaded.\n"
        f"  Put your copy anywhere under {folders[0]}, or name its folder with "
        f"{argument('data_dir')}.\n"
        f"  Looked for {wanted}, in {', '.join(map(str, folders))}."
    )


def _files_under(folder: Path) -> Iterator[Path]:
    """Walk in a fixed order, through links to folders but never in circles, past hidden names."""
    visited = set()
    for parent, children, names in os.walk(folder.resolve(), followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
