"""The output file of a run, which holds every finished dialogue whenever the run stops."""

import codecs
import errno
import gzip
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from filelock import FileLock, Timeout

from corefbench.credentials import HIDDEN
from corefbench.errors import CorefbenchError, warn
from corefbench.formats import Header
from corefbench.formats.json_rows import convert_rows, json_rows
from corefbench.formats.output import write_chunks, writing_to
from corefbench.formats.predictions import Row, encode_rows, split_header
from corefbench.systems.loading import ADJUSTABLE

_MAY_CHANGE = {"corpus", "hardware", "batch_size", "concurrency", "code", "reading", "gold_plurals"}
"""A run may go on elsewhere, on another gold over the same turns, and once a crash is mended.

The input's fingerprint covers what `reading` and `gold_plurals` do.
"""
_MEANINGS = {
    "fingerprint": "it was made on other turns",
    "input_fingerprint": "its system was shown other text, speakers or mentions",
    "model": "it was made with another training of this model",
}


class Attempt(NamedTuple):
    """What an earlier attempt at a run has left."""

    header: Header | None
    finished: dict[str, Sequence[Row]]


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keep a second run from writing to the same file. The lock ends with the process.

    It lies beside the file, where every machine that shares the folder sees it.
    """
    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    busy = CorefbenchError(f"another run is writing {path}.")
    lock: AbstractContextManager[object] = nullcontext()
    try:
        lock = FileLock(lock_path).acquire(timeout=0)
    except Timeout:
        raise busy from None
    except (OSError, NotImplementedError) as error:
        if getattr(error, "errno", errno.ENOLCK) not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        warn(f"the file system of {path} has no locks, so a second run on it would go unnoticed.")
        lock_path.touch()
    with lock:
        if not lock_path.exists():  # Its holder removed it between our opening and locking it.
            raise busy
        try:
            yield
        finally:
            with suppress(OSError):
                lock_path.unlink()


def joined_header(header: Header, earlier: Header | None, *, is_complete: bool) -> Header:
    """Describe rows from two attempts, so that no latency passes for what it is not."""
    if earlier is None:
        return header
    if is_complete:
        kept = ("options", "code", "batch_size", "concurrency", "hardware")
        return msgspec.structs.replace(header, **{name: getattr(earlier, name) for name in kept})
    concurrency = max(header.concurrency or 0, earlier.concurrency or 0) or None
    batch_size = max(header.batch_size or 0, earlier.batch_size or 0)
    return msgspec.structs.replace(
        header,
        code=earlier.code or header.code,  # So that a later call still knows of the older rows.
        concurrency=concurrency,
        batch_size=batch_size if header.batch_size and earlier.batch_size else None,
        hardware=header.hardware if header.hardware == earlier.hardware else None,
    )


def is_other_code(header: Header, earlier: Header | None) -> bool:
    return earlier is not None and len({header.code, earlier.code} - {None}) > 1


def rewrite(path: Path, header: Header, dialogues: Sequence[Sequence[Row]]) -> None:
    write_chunks(path, [encode_rows([], header), *map(encode_rows, dialogues)])


def append(path: Path, rows: Sequence[Row]) -> None:
    """In a gzip file each dialogue is a member of its own, so a kill can damage only the last."""
    content = encode_rows(rows)
    with writing_to(path), path.open("ab") as file:
        file.write(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def recover(
    path: Path, header: Header, row_type: type[Row], row_counts: Mapping[str, int]
) -> Attempt:
    """Return the finished dialogues of an earlier attempt at the run that `header` describes."""
    content = _whole_lines(path)
    if not content.strip():
        return Attempt(None, {})
    file = split_header(path, json_rows(path, [content]))
    if file.header is None:
        raise CorefbenchError(f"cannot resume {path}: it has no header to say what run made it.")
    before, now = _compared(file.header), _compared(header)
    if header.online is None:  # Not known of a system that is not loaded.
        del now["online"], before["online"]
    for name in sorted({**now, **before}, key=lambda name: name in _MEANINGS):
        if (old := before.get(name)) != (new := now.get(name)):
            cause = _MEANINGS.get(name, f"its {name} is {_shown(old)}, not {_shown(new)}")
            raise CorefbenchError(f"cannot resume {path}: {cause}.")
    found: dict[str, list[Row]] = {}
    for line, row in convert_rows(path, file.rows, row_type):
        rows = found.setdefault(str(row.dialogue_id), [])
        rows.append(row)
        if len(rows) > row_counts.get(str(row.dialogue_id), 0):
            raise CorefbenchError(
                f"cannot resume {path}: line {line}, on {row.dialogue_id}, is not of this run."
            )
    finished = {name: rows for name, rows in found.items() if len(rows) == row_counts[name]}
    old, new = ((each.options or {}).get("base_url") for each in (file.header, header))
    if finished and old != new:
        warn(
            f"{path} was made with the option base_url {_shown(old)}, not {_shown(new)}. Unless "
            "both serve the same model, its answers are another system's."
        )
    return Attempt(file.header if finished else None, {**finished})


def _compared(header: Header) -> dict[str, Any]:
    """What must stay the same. A key may move between an option and the environment."""
    fields = msgspec.structs.asdict(header)
    for name, value in (fields.pop("options") or {}).items():
        if value != HIDDEN and name not in ADJUSTABLE.get(str(header.system), ()):
            fields[f"option {name}"] = value
    return {name: value for name, value in fields.items() if name not in _MAY_CHANGE}


def _shown(value: object) -> str:
    return "unset" if value is None else repr(value)


def _whole_lines(path: Path) -> bytes:
    """Read what a killed run left, without the line that it was writing."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if content.startswith(b"\x1f\x8b"):
        packed, members = content, []
        while packed:
            member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            try:
                members.append(member.decompress(packed))
            except zlib.error as error:
                raise CorefbenchError(f"cannot resume {path}: it is damaged ({error}).") from error
            packed = member.unused_data
        content = b"".join(members)
    # A single line without its end is not ours, since the header is written atomically.
    return content[: content.rfind(b"\n") + 1] or content
