"""The files that a path stands for: itself, or those in the folder."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from corefbench.errors import CorefbenchError
from corefbench.formats.source import STANDARD_STREAM

_NOT_DATA = re.compile(
    r"\..*|__MACOSX|thumbs\.db|desktop\.ini|.*~|~\$.*|(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE
)


_PREPARED = re.compile(r"(train|validation|test)-[0-9a-f]{12}\.parquet")
_SPLIT_WORDS = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development", "eval"], "validation"),
    **dict.fromkeys(["test", "testing", "tst"], "test"),
}


def is_folder(path: Path) -> bool:
    return path != STANDARD_STREAM and path.is_dir()


def data_files(path: Path) -> list[Path]:
    """A folder's files at any depth, by name, but for hidden ones, backups, READMEs, licences."""
    if not is_folder(path):
        return [path]
    if files := files_under(path):
        if is_prepared(files):
            # A prepared folder holds each corpus twice: by turns, and by dialogues.
            twins = {Path(f"{file.parent}-dialogues") for file in files}
            return [file for file in files if file.parent not in twins]
        return files
    raise CorefbenchError(f"the folder {path} holds no file to read.")


def splits_in(path: Path) -> dict[str | None, list[Path]]:
    """A folder's files by the split that their names give. Empty if none gives one."""
    files, found = data_files(path) if is_folder(path) else [], defaultdict(list)
    for file in files:
        names = file.relative_to(path).parts  # A folder `train` overrules `test_drive.txt` in it.
        found[next(filter(None, map(split_in, names)), None)].append(file)
    if not is_prepared(files):
        return found if found.keys() - {None} else {}
    if len(configs := dict.fromkeys(str(file.parent) for file in files)) > 1:
        raise CorefbenchError(f"{path} holds several corpora. Name one of {', '.join(configs)}.")
    if len(found) < len(files):
        raise CorefbenchError(f"{path} holds several versions of one split. Name one file.")
    return found


def is_prepared(files: Sequence[Path]) -> bool:
    return all(_PREPARED.fullmatch(file.name) for file in files)


def split_in(name: str) -> str | None:
    """The one split that a name such as `dev.english.conll` or `light_train2022` speaks of."""
    name = name.replace("dev_09_c2e", "")  # A source of OntoNotes, which occurs in every split.
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    stems = (re.sub("(?<=test)[ab]$|(set|data)$", "", word.lower()) for word in words)
    splits = {*map(_SPLIT_WORDS.get, stems)} - {None}
    return splits.pop() if len(splits) == 1 else None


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
