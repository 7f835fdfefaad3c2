"""The files that a path stands for: itself, or those in the folder."""

import re
from pathlib import Path

from corefbench.errors import CorefbenchError
from corefbench.formats.source import STANDARD_STREAM

_NOT_DATA = re.compile(
    r"\..*|__MACOSX|thumbs\.db|desktop\.ini|.*~|~\$.*|(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE
)


def is_folder(path: Path) -> bool:
    return path != STANDARD_STREAM and path.is_dir()


def data_files(path: Path) -> list[Path]:
    """A folder's files at any depth, by name, but for hidden ones, backups, READMEs, licences."""
    if not is_folder(path):
        return [path]
    if files := _files_in(path, ()):
        return files
    raise CorefbenchError(f"the folder {path} holds no file to read.")


def _files_in(folder: Path, above: tuple[Path, ...]) -> list[Path]:
    if folder.resolve() in above:  # A link back up.
        return []
    files = []
    for path in sorted(folder.iterdir()):
        if not _NOT_DATA.fullmatch(path.name):
            files += _files_in(path, (*above, folder.resolve())) if path.is_dir() else [path]
    return files


def data_name(path: Path) -> str:
    """What a corpus is called after its file or folder, even if that is named as `.`."""
    return path.resolve().name if path.name in ("", "..") else path.name
