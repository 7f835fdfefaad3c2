"""Searching for a corpus that users bring themselves, in whatever layout they keep it."""

from collections.abc import Callable
from pathlib import Path

from corefbench.errors import argument
from corefbench.formats.folders import files_under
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
        if folder.is_dir() and (paths := choose(files_under(folder.resolve()))):
            return Sources(paths)
    raise MissingDataError(
        f"{corpus}/{request.split} is not on disk. It is licensed by the Linguistic Data "
        f"Consortium as {catalogue}, so it cannot be downloaded.\n"
        f"  Put your copy anywhere under {folders[0]}, or name its folder with "
        f"{argument('data_dir')}.\n"
        f"  Looked for {wanted}, in {', '.join(map(str, folders))}."
    )
