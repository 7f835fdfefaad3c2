"""Undoes what pandas, Arrow and `datasets` do to rows in order to fit them into columns."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

_EXACT = 2**53


def restored(value: Any) -> Any:
    """Drop the nulls that pad an object, make whole numbers integers, and arrays lists.

    >>> restored({"corefbench": None, "turn": 0.0, "ms": float("nan")})
    {'turn': 0}
    """
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        fields = {key: restored(item) for key, item in value.items()}
        if isinstance(mentions := fields.get("mentions"), dict):  # A `Sequence` of `datasets`.
            fields["mentions"] = restored(rows_of_columns(mentions) if mentions else mentions)
        return {key: item for key, item in fields.items() if item is not None}
    if isinstance(value, list | tuple):
        return [*map(restored, value)]
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT:
        return int(value)
    is_absent = math.isnan(value) if isinstance(value, float) else type(value).__name__ == "NAType"
    return None if is_absent else value


def rows_of_columns(columns: Mapping[str, Any]) -> Any:
    """Turn lists of one length, or what `DataFrame.to_json` writes by default, into rows."""
    lists = [[*c.values()] if isinstance(c, dict) else c for c in columns.values()]
    if all(isinstance(column, list) and len(column) == len(lists[0]) for column in lists):
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
    return columns


def records_of(table: Any) -> Iterable[Any]:
    return map(restored, rows_of(table))


def rows_of(table: Any) -> Iterable[Any]:
    """The rows of a DataFrame, an Arrow table, a mapping of columns, or any iterable of rows."""
    if hasattr(table, "itertuples"):
        named = [name for name in table.index.names if name and name not in table.columns]
        table = (table.reset_index(named) if named else table).to_dict("records")
    elif hasattr(table, "to_pylist"):
        table = table.to_pylist()
    elif hasattr(table, "with_format"):
        table = table.with_format(None)
    return [table] if isinstance(table, Mapping) else (row for row in table)
