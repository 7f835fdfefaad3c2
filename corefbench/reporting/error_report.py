"""Puts the report together."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from corefbench.atomic import refuse_existing, write_chunks
from corefbench.comparison import SystemResult, compare
from corefbench.comparison.naming import names_of
from corefbench.errors import CorefbenchError, CorefbenchWarning
from corefbench.formats import Document, PredictionFile, read_predictions
from corefbench.metrics import Scores, Singletons
from corefbench.reporting import breakdown
from corefbench.reporting.analysis import ERRORS, KINDS, Analysis, Transcript
from corefbench.reporting.charts import Axes
from corefbench.reporting.pages import render_page
from corefbench.reporting.transcripts import dialogue_view
from corefbench.schema import Gold
from corefbench.scoring.alignment import align
from corefbench.scoring.titles import conditions
from corefbench.tasks import evaluate

_Source: TypeAlias = str | Path | PredictionFile


@dataclass(frozen=True, kw_only=True)
class _System:
    result: SystemResult
    scores: Scores
    errors: Counter[str]
    by_kind: dict[str, breakdown.LinkRow]
    by_distance: dict[str, breakdown.LinkRow]
    growth: dict[int, float]


def report(
    predictions: _Source | Sequence[_Source] | Mapping[str, _Source],
    gold: Gold,
    output: str | Path,
    *,
    singletons: Singletons | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a page on the errors of one coreference system, or of two side by side.

    A mapping names the systems. The page holds the corpus's text, so its licence applies.

    >>> report({"old": "old.jsonl", "new": "new.jsonl"}, load_gold("friends"), "errors.html")
    """
    refuse_existing(Path(output), overwrite=overwrite)
    files = _named_files(predictions)
    evaluations = {
        name: evaluate(
            file,
            gold,
            singletons=singletons,
            gold_mentions=gold_mentions,
            allow_missing=allow_missing,
        )
        for name, file in files.items()
    }
    comparison = compare(evaluations)
    results = {system.name: system for system in comparison.systems}
    analyses = analyse([*files.values()], gold, singletons or "drop")
    systems = [
        _System(
            result=results[name],
            scores=evaluations[name].scores,
            errors=breakdown.error_counts(own),
            by_kind=breakdown.links_by_kind(own),
            by_distance=breakdown.links_by_distance(own),
            growth=breakdown.growth(own),
        )
        for name, own in zip(files, analyses, strict=True)
    ]
    curves = [value for system in systems for value in system.growth.values()]
    page = render_page(
        "corefbench.reporting",
        "report",
        gold=gold,
        comparison=comparison,
        conditions=conditions(comparison.signature, comparison.dialogues),
        systems=systems,
        axes=Axes.around(systems[0].growth, curves) if curves else None,
        errors=ERRORS,
        kinds=KINDS,
        dialogues=[
            dialogue_view(together, [system.scores.select([index]) for system in systems])
            for index, together in enumerate(zip(*analyses, strict=True))
        ],
    )
    write_chunks(Path(output), [page])


def analyse(
    files: Sequence[PredictionFile], gold: Gold, singletons: Singletons
) -> list[list[Analysis]]:
    """Analyse each dialogue for each file. Scoring has checked them, and given their warnings."""
    documents = [Document.of(dialogue) for dialogue in gold.dialogues]
    transcripts = [
        Transcript.of(dialogue, document, singletons)
        for dialogue, document in zip(gold.dialogues, documents, strict=True)
    ]
    with warnings.catch_warnings(action="ignore", category=CorefbenchWarning):
        responses = [align([file], documents, gold.label, allow_missing=True) for file in files]
    return [[*map(Analysis.of, transcripts, response.mentions)] for response in responses]


def _named_files(
    predictions: _Source | Sequence[_Source] | Mapping[str, _Source],
) -> dict[str, PredictionFile]:
    if isinstance(predictions, _Source):
        predictions = [predictions]
    if len(predictions) not in (1, 2):
        raise CorefbenchError(
            f"a report shows one system or two, not {len(predictions)}. For more, use `compare`."
        )
    sources = predictions.values() if isinstance(predictions, Mapping) else predictions
    files = [s if isinstance(s, PredictionFile) else read_predictions(s) for s in sources]
    for file in files:
        if file.header and file.header.task not in (None, "coref"):
            raise CorefbenchError(
                f"{file.path} was made for --task {file.header.task}, and a report shows "
                "coreference only. Use `eval` or `compare`."
            )
    names = predictions if isinstance(predictions, Mapping) else names_of([f.path for f in files])
    return dict(zip(names, files, strict=True))
