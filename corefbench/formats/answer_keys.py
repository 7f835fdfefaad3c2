"""Which key of a row holds the predictions, where a copy of the gold may stand beside them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.formats.predictions import PredictionFile

_PREDICTED = r"(?i)predict|(?<![a-z])(?:preds?|hyp|hypothes[ie]s|sys)(?![a-z])"
_OF_ANSWERS = r"(?i)cluster|mention|coref|entit|chain|response|output|answer|system"
_OF_THE_GOLD = r"(?i)(?<![a-z])(?:gold|true|truth|reference|target|label)"


def answer_key(path: Path, rows: Sequence[Any], usual: str, chosen: str | None) -> str:
    """Return `chosen`, or else `usual` unless another key may hold the predictions as well."""
    rows = [row for row in rows if isinstance(row, dict)]
    if chosen:
        return chosen
    if not any(row.get(usual) for row in rows):
        return usual
    for name in dict.fromkeys(name for row in rows for name in row if name != usual):
        values = [value for row in rows if (value := row.get(name)) is not None]
        if values and _may_be_answers(name, values, usual):
            raise CorefbenchError(
                f"{path} has both `{usual}` and {excerpt(name)}, and either may hold the "
                f"predictions. Choose with {argument('predictions_key', usual)} or "
                f"{argument('predictions_key', name)}."
            )
    return usual


def has_answers(row: dict[str, Any]) -> bool:
    """Whether a row of jsonlines has more than the gold's `clusters`."""
    return any(k != "clusters" and _may_be_answers(k, [v], "clusters") for k, v in row.items())


def _may_be_answers(name: str, values: Sequence[Any], usual: str) -> bool:
    """By their name, or by their shape. A system that found nothing leaves none."""
    if re.search(_PREDICTED, name):
        return any(isinstance(value, list | dict) or str(value)[:1] == "[" for value in values)
    if re.search(_OF_THE_GOLD, name):
        return False
    inner = (value.get(usual) if isinstance(value, dict) else value for value in values)
    lists = [value for value in inner if isinstance(value, list)]
    if not (items := [item for value in lists for item in value]):
        return bool(lists and re.search(_OF_ANSWERS, name))
    if usual == "mentions":
        return all(isinstance(item, dict) and _is_mention(item) for item in items)
    spans = [span for item in items for span in (item if isinstance(item, list) else [None])]
    return bool(spans) and all(map(_is_span, spans))


def _is_mention(item: dict[str, Any]) -> bool:
    return {"start", "end"} <= item.keys() and bool({"entity", "entities", "cluster"} & item.keys())


def _is_span(span: Any) -> bool:
    if isinstance(span, dict):
        return {"start", "end"} == span.keys()
    return isinstance(span, list) and len(span) == 2 and {*map(type, span)} <= {int, float}


def with_answers_under(file: PredictionFile, chosen: str | None) -> PredictionFile:
    """For rows of our own format: move the chosen key to `mentions`."""
    key = answer_key(file.path, [row for _, row in file.rows], "mentions", chosen)
    if key == "mentions":
        return file
    if lacking := [line for line, row in file.rows if key not in row]:
        raise CorefbenchError(f"{file.path} line {lacking[0]} has no {excerpt(key)}.")
    return replace(file, rows=[(line, row | {"mentions": row[key]}) for line, row in file.rows])
