"""The one journal: a prediction file that holds every finished dialogue whenever the work stops."""

import codecs
import errno
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from corefbench.credentials import HIDDEN
from corefbench.errors import CorefbenchError, argument, warn
from corefbench.formats import Header
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.json_rows import convert_rows, stream_json_rows
from corefbench.formats.output import refuse_existing, write_chunks, writing_to
from corefbench.formats.predictions import Row, encode_rows, split_header
from corefbench.systems.faults import OutOfStep
from corefbench.systems.loading import ADJUSTABLE

_MAY_CHANGE = {
    "corpus",
    "hardware",
    "batch_size",
    "concurrency",
    "code",
    "reading",
    "gold_plurals",
    "rules",
    "training_overlap",
}
"""A run may go on elsewhere, on another gold over the same turns, and once a crash is mended.

The input's fingerprint covers what `reading` and `gold_plurals` do.
"""
_MEANINGS = {
    "fingerprint": "it was made on other turns",
    "input_fingerprint": "its system was shown other text, speakers or mentions",
    "model": "it was made with another training of this model",
}
_ROWS_AT_ONCE = 1000


class OtherRun(CorefbenchError):
    """The file holds the answers of another system, or to other input."""


class AnswersVary(OtherRun):
    """The system is known to be the same, and yet does not repeat its answers."""


@dataclass
class Journal:
    path: Path
    header: Header
    """Changes when the rows of an earlier attempt are taken over."""
    row_type: type[Row]
    earlier: Header | None = None
    """That of the file that was last read."""
    added: int = 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        with exclusive(self.path):
            try:
                yield
            except OutOfStep as error:
                if self.added:
                    aside = self.path.replace(self.path.with_name(f"{self.path.name}.untrusted"))
                    error.add_note(f"So that they are not resumed, the answers are now in {aside}.")
                raise
            except OtherRun as error:
                error.add_note(
                    f"To start again instead of resuming, pass {argument('overwrite', True)}."
                )
                raise

    def add(self, rows: Sequence[Row], finished: Iterable[Sequence[Row]]) -> None:
        """An old file stays as it is until the system has shown that it works.

        Then it is cut down to its `finished` dialogues, which only that first call reads.
        """
        if not self.added:
            self.rewrite(chain(finished, [rows]))
        else:
            content = encode_rows(rows)
            if self.path.suffix.lower() == ".gz":  # A member each, so a kill damages only the last.
                content = gzip.compress(content, mtime=0)
            with writing_to(self.path), self.path.open("ab") as file:
                file.write(content)
        self.added += 1

    def rewrite(self, dialogues: Iterable[Sequence[Row]]) -> None:
        write_chunks(self.path, chain([encode_rows([], self.header)], map(encode_rows, dialogues)))

    def rows(self, path: Path) -> Iterator[Row]:
        """Stream what an earlier attempt at this run left in `path`. Another run is refused."""
        lines = stream_json_rows(path, _whole_lines(path))
        while batch := [*islice(lines, _ROWS_AT_ONCE)]:
            file = split_header(path, batch)
            if file.header and file.header != self.earlier:
                _refuse_other_run(path, file.header, self.header)
            self.earlier = file.header or self.earlier
            if self.earlier is None:
                raise OtherRun(f"cannot resume {path}: it has no header to say what run made it.")
            yield from (row for _, row in convert_rows(path, file.rows, self.row_type))

    def finished(self, path: Path, row_counts: Mapping[str, int]) -> dict[str, Sequence[Row]]:
        """Return the dialogues that have all their rows there."""
        found: dict[str, list[Row]] = {}
        for row in self.rows(path):
            rows = found.setdefault(name := str(row.dialogue_id), [])
            rows.append(row)
            if len(rows) > row_counts.get(name, 0):
                raise OtherRun(
                    f"cannot resume {path}: a row on {name} turn {row.turn} is not of this run."
                )
        return {name: rows for name, rows in found.items() if len(rows) == row_counts[name]}

    @property
    def is_same_code(self) -> bool:
        return bool(self.earlier and self.earlier.code and self.earlier.code == self.header.code)

    def take_over(self, *, is_complete: bool, skip_replay: bool) -> None:
        """Describe the rows of both attempts, so that none passes for what it is not."""
        if (earlier := self.earlier) is None:
            return
        now = self.header
        fields = {name: getattr(earlier, name) for name in ("batch_size", "hardware")}
        if is_complete:
            fields |= {"options": earlier.options, "concurrency": earlier.concurrency}
        else:
            fields = {
                name: old if old == getattr(now, name) else None for name, old in fields.items()
            }
            fields["concurrency"] = max(now.concurrency or 0, earlier.concurrency or 0) or None
        self.header = msgspec.structs.replace(
            now,
            code=None if skip_replay and not self.is_same_code else now.code,
            replay_skipped=skip_replay or earlier.replay_skipped or now.replay_skipped,
            **fields,
        )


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


def refuse_unfinished(path: Path, *, overwrite: bool) -> None:
    try:
        refuse_existing(path, overwrite=overwrite)
    except CorefbenchError as error:
        if path.is_file():
            error.add_note(f"To complete an unfinished run, pass {argument('resume', True)}.")
        raise


def _refuse_other_run(path: Path, earlier: Header, header: Header) -> None:
    before, now = _compared(earlier), _compared(header)
    if header.online is None:  # Not known of a system that is not loaded.
        del now["online"], before["online"]
    if str(header.system).endswith(fingerprint([str(earlier.system).encode()])):
        before["system"] = now["system"]  # Older files name a program by its command line.
    for name in sorted({**now, **before}, key=lambda name: name in _MEANINGS):
        if (old := before.get(name)) != (new := now.get(name)):
            cause = _MEANINGS.get(name, f"its {name} is {_shown(old)}, not {_shown(new)}")
            raise OtherRun(f"cannot resume {path}: {cause}.")


def _compared(header: Header) -> dict[str, Any]:
    """What must stay the same. A key may move between an option and the environment."""
    fields = msgspec.structs.asdict(header) | {"replay_skipped": None}
    # A program may be given other arguments, such as a new key. All is then replayed.
    fields["system"] = re.sub(r" [0-9a-f]{12}$", "", header.system or "")
    for name, value in (fields.pop("options") or {}).items():
        if value != HIDDEN and name not in ADJUSTABLE.get(str(header.system), ()):
            fields[f"option {name}"] = value
    return {name: value for name, value in fields.items() if name not in _MAY_CHANGE}


def _shown(value: object) -> str:
    return "unset" if value is None else repr(value)


def _whole_lines(path: Path) -> Iterator[bytes]:
    """Read what a killed run left, without the line or the gzip member that it was writing."""
    with path.open("rb") as file, suppress(EOFError):
        try:
            lines = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            # A first line without its end is not ours, since the header is written atomically.
            yield lines.readline().removeprefix(codecs.BOM_UTF8)
            yield from (line for line in lines if line.endswith(b"\n"))
        except (gzip.BadGzipFile, zlib.error) as error:
            if r"(b'\x1f')" not in str(error):  # Which is a member cut off after one byte.
                raise CorefbenchError(f"cannot resume {path}: it is damaged ({error}).") from error
