"""The turn schema as Arrow tables, which Parquet files and `datasets` objects are made from."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from corefbench.schema import Gold

if TYPE_CHECKING:
    import pyarrow as pa

Rows = Literal["turns", "dialogues"]


def to_table(gold: Gold, rows: Rows) -> "pa.Table":
    """Types are given, since inferred ones would depend on what a corpus happens to hold."""
    import pyarrow as pa

    text, number = pa.string(), pa.int32()
    span = pa.list_(number)
    node = {"position": number, "number": number, "sentence": number, "dependencies": text}
    mention = {
        "start": number,
        "end": number,
        "text": text,
        "entities": pa.list_(text),
        "entity_types": pa.list_(text),
        "reference_types": pa.list_(text),
        "head": span,
        "parts": pa.list_(span),
        "empty_nodes": pa.list_(pa.struct(node)),
        "split_antecedents": pa.list_(text),
        "group": text,
    }
    turn = {
        "corpus": text,
        "dialogue_id": text,
        "turn": number,
        "source_id": text,
        "domain": text,
        "speakers": pa.list_(text),
        "text": text,
        "tokens": pa.list_(text),
        "token_offsets": pa.list_(span),
        "sentence_starts": pa.list_(number),
        "mentions": pa.list_(pa.struct(mention)),
        "empty_nodes": pa.list_(pa.struct(node)),
        "dependencies": pa.list_(text),
        "minimal_spans": pa.bool_(),
    }
    if rows == "dialogues":
        dialogue = {"corpus": text, "dialogue_id": text, "turns": pa.list_(pa.struct(turn))}
        return pa.Table.from_pylist(_with_defaults(gold.dialogues), pa.schema(dialogue))
    turns = [row for d in gold.dialogues for row in d.turns]
    return pa.Table.from_pylist(_with_defaults(turns), pa.schema(turn))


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
