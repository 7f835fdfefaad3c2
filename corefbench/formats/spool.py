"""What a reader must remember of a whole file, kept in a temporary database and not in memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from typing import TypeVar

import msgspec

from corefbench.errors import CorefbenchError

Row = TypeVar("Row")


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """SQLite holds two megabytes of it in memory, and the rest in a file that it deletes."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("CREATE TABLE ids (id TEXT UNIQUE)")
            yield database
    except sqlite3.OperationalError as error:
        raise CorefbenchError(f"cannot write a temporary file in $TMPDIR: {error}.") from error


def by_dialogue(
    rows: Iterable[tuple[str, Row]], row_type: type[Row]
) -> Iterator[tuple[str, list[Row]]]:
    """Gather each id's rows, wherever they stand. Ids and rows keep their order."""
    decode = msgspec.json.Decoder(list[row_type]).decode  # type: ignore[valid-type]
    with _database() as database:
        database.execute("CREATE TABLE runs (id TEXT, rows BLOB)")
        database.execute("CREATE INDEX runs_of_id ON runs (id)")
        for name, run in groupby(rows, key=lambda row: row[0]):
            packed = msgspec.json.encode([row for _, row in run])
            database.execute("INSERT OR IGNORE INTO ids VALUES (?)", [name])
            database.execute("INSERT INTO runs VALUES (?, ?)", [name, packed])
        for (name,) in database.execute("SELECT id FROM ids ORDER BY rowid"):
            runs = database.execute("SELECT rows FROM runs WHERE id = ? ORDER BY rowid", [name])
            yield name, [row for (packed,) in runs for row in decode(packed)]


class SeenIds:
    def __init__(self) -> None:
        self._open = _database()
        self._database = self._open.__enter__()

    def add(self, name: str) -> bool:
        """Return whether it is new."""
        return bool(self._database.execute("INSERT OR IGNORE INTO ids VALUES (?)", [name]).rowcount)
