"""Where source files are looked for: `data_dir`, `$COREFBENCH_DATA`, the cache, the network."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from corefbench.errors import argument, counted
from corefbench.formats.source import read_bytes
from corefbench.loaders.corpus import MissingDataError, Request, Sources
from corefbench.loaders.download import DownloadError, Pin, download, is_offline
from corefbench.terminal import progress_bar

_LISTED_FILES = 6


def user_path(path: str | Path) -> Path:
    """Expand `~`. Unlike Path.expanduser, leave a name such as `~old.json` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_folder() -> Path:
    if chosen := os.environ.get("COREFBENCH_CACHE"):
        return user_path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("corefbench", appauthor=False)


def source_folders(corpus: str, request: Request) -> list[Path]:
    """List the places to look in, in order. The last is the cache's."""
    folders = [request.data_dir] if request.data_dir else []
    if root := os.environ.get("COREFBENCH_DATA"):
        folders.append(user_path(root) / corpus)
    return [*folders, cache_folder() / "sources" / corpus]


def locate_pinned(
    corpus: str,
    pins: Sequence[Pin],
    request: Request,
    advice: Callable[[list[Pin]], str] | None = None,
) -> Sources:
    """Find each file, downloading those that are absent.

    A user's copy is read even if it is not the pinned one, and reported as altered. The cache is
    ours: a file there that fails its check counts as absent. `advice` makes the last line of the
    error from the files that stay absent.
    """
    *own_folders, cache = source_folders(corpus, request)
    paths, altered, absent = [], [], []
    for pin in pins:
        path = _own_copy(pin, own_folders)
        if path is None:
            path = cache / pin.name
            if not pin.is_at(path):
                absent.append(pin)
        elif not pin.is_at(path) and not _is_resaved(pin, path):
            altered.append(path)
        paths.append(path)

    if absent and (reason := _try_downloads(corpus, absent, cache, request)):
        absent = [pin for pin in absent if not pin.is_at(cache / pin.name)]
        if absent:
            lines = _absence(f"{corpus}/{request.split}", absent, reason, [*own_folders, cache][0])
            raise MissingDataError("\n  ".join([*lines, *([advice(absent)] if advice else [])]))
    return Sources(paths, altered)


def locate_by_domain(corpus: str, pins: Mapping[str, Pin], request: Request) -> Sources:
    """Find the file of each domain that is wanted, in their order."""

    def advice(absent: list[Pin]) -> str:
        lacking = [domain for domain in request.domains if pins[domain] in absent]
        at_hand = [domain for domain in request.domains if domain not in lacking]
        remedy = f"{argument('domains')} picks some."
        if at_hand:
            remedy = f"To use only those at hand, pass {argument('domains', at_hand)}"
        return f"Absent domains: {', '.join(lacking)}. {remedy}"

    return locate_pinned(corpus, [pins[domain] for domain in request.domains], request, advice)


def _own_copy(pin: Pin, folders: list[Path]) -> Path | None:
    """Look for the file by its name, compressed, in its folder, or where a clone has it."""
    places = (pin.name, f"{pin.name}.gz", "/".join(pin.path.split("/")[-2:]), pin.path)
    candidates = (folder / place for folder in folders for place in places)
    return next((path for path in candidates if path.is_file()), None)


def _is_resaved(pin: Pin, path: Path) -> bool:
    """Tell whether only compression, encoding or line ends make the file differ from its pin."""
    text = read_bytes(path)
    return pin.matches(text) or pin.matches(text.removesuffix(b"\n"))


def _try_downloads(corpus: str, pins: list[Pin], cache: Path, request: Request) -> str | None:
    """Download all the files, or return why not."""
    if not request.download:
        return "downloads are off"
    if is_offline():
        return "COREFBENCH_OFFLINE is set"
    print(f"Downloading {counted(len(pins), 'file')} of {corpus} to {cache}", file=sys.stderr)
    with progress_bar() as progress:
        for pin in progress.track(pins, description=corpus):
            try:
                download(pin, cache / pin.name)
            except (DownloadError, OSError) as error:
                return f"the download failed ({error})"
    return None


def _absence(label: str, absent: list[Pin], reason: str, folder: Path) -> list[str]:
    hidden = absent[_LISTED_FILES:]
    return [
        f"{label} lacks {counted(len(absent), 'source file')}, and {reason}.",
        f"Put these in {folder}, or name a folder that has them with {argument('data_dir')}:",
        *(f"  {pin.name}, from {pin.url}" for pin in absent[:_LISTED_FILES]),
        *([f"  and from the same place: {', '.join(p.name for p in hidden)}"] if hidden else []),
    ]
