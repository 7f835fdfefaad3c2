"""submission.toml: what a system is, and what it claims to score."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from corefbench.comparison.figures import Figures
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.source import MIB, read_text
from corefbench.leaderboard.conditions import Conditions, Name
from corefbench.tasks.evaluation import Evaluation

SUBMISSION_FILE = "submission.toml"
FORMAT_VERSION = 1
TO_DO = "TODO"
MAX_RESULTS = 50
DIGITS = 6
"""To which scores are claimed, as fractions."""
_MAX_CHARACTERS = 65_536
_MAX_LINE = 2_000  # tomllib's memory grows with the square of a dotted key's length.
_MAX_DEPTH = 20

_Text = Annotated[str, Meta(max_length=2_000)]
_WebAddress = Annotated[str, Meta(max_length=2_000, pattern=r'^https?://[^\s/<>"][^\s<>"]*\Z')]
_Record = TypeVar("_Record", bound=Struct)


class Metadata(Struct, frozen=True, kw_only=True):
    format_version: Literal[1]
    system: Name
    description: _Text
    authors: Annotated[list[Name], Meta(min_length=1)]
    parameters: Annotated[int, Meta(ge=0, le=10**15)] | Literal["unknown"]
    training_data: _Text
    speaker_names: bool
    command: _Text
    comes_trained: bool | None = None
    quick_start: _Text | None = None
    """Commands that try it on a chat, after the install."""
    overlap: dict[Name, Annotated[int, Meta(ge=1, le=10**9)]] = {}
    """By corpus, how many of its test dialogues have text that it trained on."""
    links: dict[Name, _WebAddress] = {}
    seed_of: Name | None = None
    """The folder of the system of which this is one more training run."""


class Result(Conditions, frozen=True, kw_only=True):
    """One prediction file scored on one gold."""

    file: str
    signature: Annotated[str, Meta(max_length=400)]
    scores: dict[Name, Annotated[float, Meta(ge=0, le=1)]]

    @property
    def headline(self) -> str:
        return self.get_task().headline


def main_scores(evaluation: Evaluation) -> dict[str, float]:
    """The figures that a result claims: the headline, and those beside it in a table."""
    figures = Figures.of([evaluation])
    return {evaluation.scores.headline_name: figures.score, **figures.parts}


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the file's text and its table."""
    text = read_text(path, max_bytes=MIB)
    if len(text) > _MAX_CHARACTERS or max(map(len, text.split("\n"))) > _MAX_LINE:
        raise CorefbenchError(
            f"{path} is past the limit of {_MAX_CHARACTERS:,} characters, {_MAX_LINE:,} a line."
        )
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CorefbenchError(f"{path} is not valid TOML: {error}") from error
    if _is_too_deep(table, _MAX_DEPTH):
        raise CorefbenchError(f"{path} is nested past the limit of {_MAX_DEPTH} levels.")
    version = table.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise CorefbenchError(
            f"{path} has submission format {version}, and this corefbench reads up to "
            f"{FORMAT_VERSION}. Upgrade corefbench."
        )
    return text, table


def _is_too_deep(value: object, levels: int) -> bool:
    """Dotted keys build tables that tomllib can read, but that Python cannot quote or compare."""
    inner = [*value.values()] if isinstance(value, dict) else value
    return isinstance(inner, list) and any(
        levels == 0 or _is_too_deep(item, levels - 1) for item in inner
    )


def checked_metadata(table: Mapping[str, Any], problems: list[str]) -> Metadata | None:
    fields = {name: value for name, value in table.items() if name != "results"}
    return _checked(fields, Metadata, SUBMISSION_FILE, problems)


def checked_results(table: Mapping[str, Any], problems: list[str]) -> list[Result]:
    """Return those results that are well formed."""
    listed = table.get("results")
    if not isinstance(listed, list) or not 0 < len(listed) <= MAX_RESULTS:
        problems.append(
            f"{SUBMISSION_FILE} needs from 1 to {MAX_RESULTS} [[results]]. "
            f"`submission init` with {argument('refresh', True)} writes them from the predictions."
        )
        return []
    results = [
        _checked(fields, Result, f"{SUBMISSION_FILE}, result {number}", problems)
        for number, fields in enumerate(listed, 1)
    ]
    return [result for result in results if result]


def _checked(
    table: object, record_type: type[_Record], place: str, problems: list[str]
) -> _Record | None:
    """Convert field by field, since msgspec alone would stop at the first fault."""
    if not isinstance(table, dict):
        problems.append(f"{place} must be a table, not {excerpt(table)}.")
        return None
    fields = {field.name: field for field in msgspec.structs.fields(record_type)}
    problems += [f"{place}: unknown key {excerpt(name)}." for name in table if name not in fields]
    values, faults = {}, []
    for name, field in fields.items():
        if name not in table:
            faults += [f"`{name}` is missing"] if field.required else []
        elif _is_unfilled(table[name]):
            faults.append(f"`{name}` is not filled in")
        else:
            try:
                values[name] = msgspec.convert(table[name], field.type)
            except msgspec.ValidationError as error:
                faults.append(f"`{name}` is {excerpt(table[name])}: {error}")
    problems += [f"{place}: {fault}." for fault in faults]
    return None if faults else record_type(**values)


def _is_unfilled(value: object) -> bool:
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(text, str) and text.strip() in ("", TO_DO) for text in texts)
