"""Our own prediction files: an optional header line, then rows of JSON."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from corefbench.credentials import public_options, public_setting
from corefbench.errors import CorefbenchError, Problems, excerpt
from corefbench.formats.document import Document
from corefbench.formats.frames import records_of, rows_of_columns
from corefbench.formats.json_rows import convert_rows
from corefbench.schema import PredictedMention

FORMAT_VERSION = 1
HEADER_KEY = "corefbench"

_CONDITIONS = (
    "gold_mentions",
    "gold_plurals",
    "input_fingerprint",
    "online",
    "lookahead",
    "max_dialogues",
    "replay_skipped",
    "rules",
    "training_overlap",
)
HEADER_COMMENT = re.compile(rb"^#\s*corefbench\s*=\s*(\{.*\})\s*$", re.MULTILINE)

Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Usage = dict[str, Annotated[int, msgspec.Meta(ge=0, le=10**15)]]
"""Counts that a system reports, such as `requests` and `prompt_tokens`."""
Count = Annotated[int, msgspec.Meta(ge=1)]


class Header(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a run says of itself. A user's own header may leave out any field."""

    format_version: int | None = None
    task: str | None = None
    subset: str | None = None
    system: str | None = None
    options: dict[str, str] | None = None
    model: str | None = None
    """The fingerprint of a trained model's manifest."""
    code: str | None = None
    """The fingerprint of the system's code and weights, as far as they can be seen."""
    replay_skipped: bool | None = None
    """Set if the run was resumed without a check that the system still gives its stored answers."""
    corpus: str | None = None
    split: str | None = None
    domains: list[str] | None = None
    max_dialogues: Count | None = None
    """Set if the file holds only the first so many dialogues. The fingerprints are of those."""
    reading: dict[str, Any] | None = None
    """The options that a user's own corpus was read with."""
    fingerprint: str | None = None
    """Of the turns' tokens, which is all that the offsets in the rows depend on."""
    input_fingerprint: str | None = None
    """Of all that the system was shown, which must be the same for a run to be resumed."""
    gold_mentions: bool | None = None
    gold_plurals: bool | None = None
    """Set if plural mentions were among the given ones, as under a rule that scores them."""
    online: bool | None = None
    lookahead: Count | None = None
    """Set if each answer was taken so many turns late. `online` is then false."""
    rules: dict[str, str] | None = None
    """The scoring rules that the run was given, which are then those of `eval`."""
    training_overlap: Count | None = None
    """How many of these dialogues the system is known to have trained on."""
    batch_size: int | None = None
    concurrency: Count | None = None
    """Set, in place of `batch_size`, if several dialogues were under way, each at its own pace."""
    hardware: str | None = None

    def __post_init__(self) -> None:
        if self.lookahead:
            msgspec.structs.force_setattr(self, "online", False)

    @property
    def is_timed_alone(self) -> bool:
        """Whether each latency is that of a turn that had the system to itself."""
        return self.batch_size == 1 and self.concurrency in (None, 1)

    @property
    def conditions(self) -> "Header | None":
        """What an export must keep, if the run was not an ordinary one."""
        marks = self.gold_mentions, self.max_dialogues, self.replay_skipped, self.rules
        if self.online is not False and not any(marks) and not self.training_overlap:
            return None
        return Header(**{name: getattr(self, name) for name in _CONDITIONS})

    def without_secrets(self) -> "Header":
        return msgspec.structs.replace(
            self,
            system=self.system and public_setting(self.system),
            options=self.options and public_options(self.options),
        )


class Row(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the rows of every task have in common."""

    dialogue_id: str | int
    turn: int
    ms: Milliseconds | None = None
    usage: Usage | None = None
    """What this answer took."""


class TurnPrediction(Row, frozen=True, kw_only=True, omit_defaults=True):
    mentions: list[PredictedMention]


class RunRows(list[Row]):
    """A run's rows, which keep its header for when they are scored from memory."""

    header: Header | None = None


class PredictionFile(Struct, frozen=True, eq=False):
    """A file as read, not yet checked against any gold. It has rows, answers or documents."""

    path: Path
    header: Header | None
    rows: list[tuple[int, Any]] = []
    """Our own format: each row of JSON with its line number."""
    answers: Sequence[Row] = ()
    """The rows of a run that is still in memory, which are scored as they are."""
    documents: list[Document] = []
    """CoNLL-2012, CoNLL-U or jsonlines."""
    clusters_key: str | None = None
    """In jsonlines, the key that was read."""
    parts: "list[PredictionFile]" = []
    """The files of a folder, whose rows and documents are joined here."""

    @property
    def shards(self) -> "list[PredictionFile]":
        """What to score, so that an error names the file that holds the fault."""
        return self.parts or [self]


def predictions_of(rows: Any, name: str = "the predictions") -> PredictionFile:
    """Take rows from memory: dicts or records, a `Dataset`, a DataFrame or an Arrow table."""
    if isinstance(rows, list) and all(isinstance(row, Row) for row in rows):
        return PredictionFile(Path(name), getattr(rows, "header", None), answers=rows)
    return split_header(Path(name), enumerate(records_of(rows), 1))


def split_header(path: Path, rows: Iterable[tuple[int, Any]]) -> PredictionFile:
    """Take the header out of the rows. Sorting a file or joining shards moves and repeats it."""
    marked: list[tuple[int, Any]] = []
    answers = []
    problems = Problems(f"{path} has rows of the wrong form")
    for line, row in _by_rows(rows):
        if not isinstance(row, dict):
            problems.add(f"line {line}: {excerpt(row)} is not an object")
        elif row.get("dialogue_id") is not None:
            answers.append((line, row))
        elif row.get(HEADER_KEY) is not None:
            if not marked or marked[-1][1] != row[HEADER_KEY]:
                marked.append((line, row[HEADER_KEY]))
        else:
            problems.add(f"line {line}: the row has no `dialogue_id`")
        if problems.is_full:
            break
    problems.raise_if_any()
    return PredictionFile(path, read_header(path, marked), answers)


def header_in_comments(path: Path, comments: bytes) -> Header | None:
    """Read what `header_comment` wrote before the first row of a format with comments."""
    lines = [
        (comments.count(b"\n", 0, m.end(1)) + 1, m[1]) for m in HEADER_COMMENT.finditer(comments)
    ]
    try:
        return read_header(path, [(line, msgspec.json.decode(text)) for line, text in lines])
    except msgspec.DecodeError as error:
        raise CorefbenchError(f"{path}: its comment `# corefbench` is damaged: {error}") from error


def header_comment(header: Header) -> bytes:
    return b"# corefbench = %s\n" % msgspec.json.encode(header)


def read_header(path: Path, marked: Sequence[tuple[int, Any]]) -> Header | None:
    """Join the copies of a header, each given as JSON with its line."""
    for _, fields in marked:
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int | float) and version > FORMAT_VERSION:
            raise CorefbenchError(
                f"{path} has prediction format {version}, and this corefbench reads up to "
                f"{FORMAT_VERSION}. Upgrade corefbench."
            )
    return merge_headers(
        (f"{path} line {line}", header.without_secrets())
        for line, header in convert_rows(path, marked, Header)
    )


def _by_rows(rows: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """A table that was saved by columns is one object, whose `dialogue_id` holds many."""
    for line, row in rows:
        if isinstance(row, dict) and isinstance(row.get("dialogue_id"), list | dict):
            table = rows_of_columns(row)
            yield from enumerate(table if isinstance(table, list) else [row], line)
        else:
            yield line, row


def merge_headers(headers: Iterable[tuple[str, Header | None]]) -> Header | None:
    """Join the headers of the shards of one run, each named by its place. They must agree."""
    fields: dict[str, tuple[str, Any]] = {}
    for place, header in headers:
        for name, value in msgspec.to_builtins(header or {}).items():
            first_place, first = fields.setdefault(name, (place, value))
            if name == "concurrency":
                fields[name] = (place, max(first, value))
            elif first != value and name in ("hardware", "batch_size", "code"):
                fields[name] = (place, None)
            elif first != value:
                raise CorefbenchError(
                    f"{place} and {first_place} are not shards of one run: their {name} is "
                    f"{value!r} and {first!r}. To set systems side by side, use `compare`."
                )
    return Header(**{name: value for name, (_, value) in fields.items()}) if fields else None


def encode_rows(rows: Iterable[Row], header: Header | None = None) -> bytes:
    first = [] if header is None else [{HEADER_KEY: header}]
    return msgspec.json.Encoder().encode_lines([*first, *rows])
