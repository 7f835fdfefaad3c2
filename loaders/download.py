"""Fetching pinned files from GitHub, so that only whole and verified ones reach the cache."""

import hashlib
import os
from pathlib import Path, PurePosixPath

from msgspec import Struct

from corefbench.formats.output import write_chunks

GITHUB = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 20
RETRIES = 4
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


def is_offline() -> bool:
    return os.environ.get("COREFBENCH_OFFLINE", "") not in ("", "0")


def download(pin: Pin, target: Path) -> None:
    """Put the pinned file at `target`."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if pin.is_at(target):  # Another process fetched it while this one waited.
            return
        content = _receive(pin.url)
        if not pin.matches(content):
            raise DownloadError(f"what {pin.url} sent is not the pinned file {pin.blob_id}")
        write_chunks(target, [content])


def _receive(url: str) -> bytes:
    # These take longer to import than `eval` can spare when the files are on disk.
    import requests
    import urllib3

    retry = urllib3.Retry(
        RETRIES,
        connect=1,
        backoff_factor=1,
        status_forcelist=(429, 500, 502, 503, 504),
        retry_after_max=120,
    )
    try:
        with requests.Session() as session:
            session.mount(
                url.partition(":")[0] + "://", requests.adapters.HTTPAdapter(max_retries=retry)
            )
            with session.get(url, timeout=TIMEOUT_SECONDS, stream=True) as response:
                response.raise_for_status()
                # What is longer is cut here, and then fails the check of its id.
                return response.raw.read(MAX_BYTES, decode_content=True)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise DownloadError(f"{url}: {error}") from None
