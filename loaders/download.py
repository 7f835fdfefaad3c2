"""Fetching pinned files from GitHub, so that only whole and verified ones reach the cache."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from msgspec import Struct

from corefbench.atomic import write_chunks

GITHUB = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 20
MAX_BYTES = 256 << 20


class DownloadError(Exception):
    """Says why a file could not be fetched. Callers add which files to put where."""


class Pin(Struct, frozen=True):
    """One file of a git repository at one commit."""

    repository: str
    commit: str
    path: str
    blob_id: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def url(self) -> str:
        server = (os.environ.get("COREFBENCH_MIRROR") or GITHUB).rstrip("/")
        return f"{server}/{self.repository}/{self.commit}/{self.path}"

    def matches(self, content: bytes) -> bool:
        header = b"blob %d\0" % len(content)
        return hashlib.sha1(header + content, usedforsecurity=False).hexdigest() == self.blob_id

    def is_at(self, path: Path) -> bool:
        return path.is_file() and self.matches(path.read_bytes())


def download(pin: Pin, target: Path, on_progress: Callable[[float], None]) -> None:
    """Put the pinned file at `target`. `on_progress` is told which share of it has arrived."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if pin.is_at(target):  # Another process fetched it while this one waited.
            return
        content = _receive(pin.url, on_progress)
        if not pin.matches(content):
            raise DownloadError(f"what {pin.url} sent is not the pinned file {pin.blob_id}")
        write_chunks(target, [content])


def _receive(url: str, on_progress: Callable[[float], None]) -> bytes:
    # These take longer to import than `eval` can spare when the files are on disk.
    from http.client import HTTPException
    from urllib.request import urlopen

    content = bytearray()
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            size = int(response.headers.get("Content-Length", 0))
            while chunk := response.read(1 << 16):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise DownloadError(f"{url} sent more than {MAX_BYTES >> 20} MiB")
                on_progress(len(content) / max(size, len(content)))
    except (OSError, HTTPException, ValueError) as error:
        raise DownloadError(f"{url}: {error}") from None
    if len(content) < size:
        raise DownloadError(f"{url} broke off after {len(content):,} of {size:,} bytes")
    return bytes(content)
