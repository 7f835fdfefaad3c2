"""Reduces predictions in any format to what a submission may hold."""

import warnings

from msgspec.structs import replace

from corefbench.errors import CorefbenchWarning
from corefbench.formats import Document, PredictionFile
from corefbench.formats.predictions import Row, TurnPrediction
from corefbench.formats.source import convert_rows
from corefbench.schema import Gold, PredictedMention
from corefbench.scoring.alignment import align
from corefbench.tasks import get_task


def offsets_only(file: PredictionFile, gold: Gold, task: str) -> list[Row]:
    """Drop words and unknown keys, and number the entities. `file` must score against `gold`."""
    if task != "coref":
        return [row for _, row in convert_rows(file.path, file.rows, get_task(task).row_type)]
    documents = [Document.of(dialogue) for dialogue in gold.dialogues]
    with warnings.catch_warnings(action="ignore", category=CorefbenchWarning):
        response = align([file], documents, gold.label)
    timed = convert_rows(file.path, file.rows, Row)
    times = {(str(row.dialogue_id), row.turn): row.ms for _, row in timed}
    rows: list[Row] = []
    for document, mentions in zip(documents, response.mentions, strict=True):
        numbers: dict[int, int] = {}
        for turn, spans in enumerate(replace(document, mentions=mentions).mentions_by_turn()):
            numbered = [
                PredictedMention(start, end, numbers.setdefault(entity, len(numbers)))
                for start, end, entity in spans
            ]
            ms = times.get((document.name, turn))
            rows.append(
                TurnPrediction(dialogue_id=document.name, turn=turn, ms=ms, mentions=numbered)
            )
    return rows
