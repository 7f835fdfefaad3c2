"""The files that a path stands for: itself, or those in the folder."""

import os
import re
from pathlib import Path

from corefbench.errors import CorefbenchError
from corefbench.formats.source import STANDARD_STREAM

_NOT_DATA = re.compile(
    r"\..*|__MACOSX|thumbs\.db|desktop\.ini|.*~|~\$.*|(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE
)


_PREPARED = re.compile(r"(train|validation|test)-[0-9a-f]{12}\.parquet")


def is_folder(path: Path) -> bool:
    return path != STANDARD_STREAM and path.is_dir()


def data_files(path: Path) -> list[Path]:
    """A folder's files at any depth, by name, but for hidden ones, backups, READMEs, licences."""
    if not is_folder(path):
        return [path]
    if files := files_under(path):
        if all(_PREPARED.fullmatch(file.name) for file in files):
            # A prepared folder holds each corpus twice: by turns, and by dialogues.
            twins = {Path(f"{file.parent}-dialogues") for file in files}
            return [file for file in files if file.parent not in twins]
        return files
    raise CorefbenchError(f"the folder {path} holds no file to read.")


def prepared_splits(path: Path) -> dict[str, Path]:
    """The file of each split, if `path` is a folder that `prepare` wrote, or one of its configs."""
    files = data_files(path) if is_folder(path) else []
    if not all(_PREPARED.fullmatch(file.name) for file in files):
        return {}
    splits = {file.name.partition("-")[0]: file for file in files}
    if len(configs := dict.fromkeys(str(file.parent) for file in files)) > 1:
        raise CorefbenchError(f"{path} holds several corpora. Name one of {', '.join(configs)}.")
    if len(splits) < len(files):
        raise CorefbenchError(f"{path} holds several versions of one split. Name one file.")
    return splits


def files_under(folder: Path) -> list[Path]:
    """By name, at any depth. Links are followed, but no folder is entered twice."""
    files, entered = [], set()
    for parent, children, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            children.clear()
            continue
        entered.add(real)
        children[:] = sorted(name for name in children if not _NOT_DATA.fullmatch(name))
        files += [Path(parent, name) for name in names if not _NOT_DATA.fullmatch(name)]
    return sorted(files)


def _refuse(error: OSError) -> None:
    """A folder that cannot be listed would otherwise count as empty."""
    raise error


def data_name(path: Path) -> str:
    """What a corpus is called after its file or folder, even if that is named as `.`."""
    return path.resolve().name if path.name in ("", "..") else path.name
