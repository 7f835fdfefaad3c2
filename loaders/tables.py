"""The turn schema as Arrow tables, which Parquet files and `datasets` objects are made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, inspect
from msgspec.structs import asdict

from corefbench.errors import CorefbenchError
from corefbench.formats.reading import stated_header
from corefbench.schema import Dialogue, Gold, Turn

if TYPE_CHECKING:
    import pyarrow as pa

Rows = Literal["turns", "dialogues"]


def to_table(gold: Gold, rows: Rows) -> "pa.Table":
    """Types are the records', since inferred ones would depend on what a corpus happens to hold."""
    import pyarrow as pa

    if gold.path and stated_header(Path(gold.inputs[0]), gold.reading.get("encoding")):
        raise CorefbenchError(
            f"{gold.path} holds the predictions of a run, whose conditions a table would lose. "
            "Convert it with `export`."
        )
    if rows == "turns":
        turns = (turn for dialogue in gold.dialogues for turn in dialogue.turns)
        return pa.Table.from_pylist(
            _with_defaults(turns), pa.schema(_arrow(inspect.type_info(Turn)))
        )
    fields = [field for field in _arrow(inspect.type_info(Dialogue)) if field.name != "skipped"]
    return pa.Table.from_pylist(_with_defaults(gold.dialogues), pa.schema(fields))


def _arrow(kind: inspect.Type) -> "pa.DataType":
    import pyarrow as pa

    match kind:
        case inspect.StructType(fields=fields):
            return pa.struct({field.name: _arrow(field.type) for field in fields})
        case inspect.ListType(item_type=item) | inspect.TupleType(item_types=[item, *_]):
            return pa.list_(_arrow(item))
        case inspect.UnionType(types=[optional, _]):
            return _arrow(optional)
    return {
        inspect.IntType: pa.int32(),
        inspect.BoolType: pa.bool_(),
        inspect.StrType: pa.string(),
    }[type(kind)]


def _with_defaults(records: Iterable[Struct]) -> list[dict[str, Any]]:
    """msgspec would leave out an empty list, which Arrow then makes a null."""
    rows = [*map(asdict, records)]
    for row in rows:
        for name in row.keys() & {"turns", "mentions", "empty_nodes"}:
            row[name] = _with_defaults(row[name])
    return rows


def dataset_split(gold: Gold) -> str:
    """Name the split. A user's file has none, and `datasets` calls such a file `train`."""
    return gold.split or "train"
