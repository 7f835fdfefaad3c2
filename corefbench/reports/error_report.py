"""Puts the report together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corefbench.errors import CorefbenchError, argument
from corefbench.formats import PredictionFile, read_predictions
from corefbench.formats.format import take_reading
from corefbench.formats.output import refuse_existing, refuse_input, write_chunks
from corefbench.metrics import Scores, Singletons
from corefbench.reports import breakdown
from corefbench.reports.analysis import ERRORS, KINDS, LABELS, Analysis
from corefbench.reports.charts import Axes
from corefbench.reports.comparison import SystemResult
from corefbench.reports.naming import system_names
from corefbench.reports.pages import render_page
from corefbench.reports.significance import compare
from corefbench.reports.titles import conditions, metric_title
from corefbench.reports.transcripts import dialogue_view
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import GoldLike, find_gold
from corefbench.tasks.scoring import Predictions, evaluate
from corefbench.terminal import printable


@dataclass(frozen=True, kw_only=True)
class _System:
    result: SystemResult
    scores: Scores
    errors: Counter[str]
    by_kind: dict[str, breakdown.LinkRow]
    by_distance: dict[str, breakdown.LinkRow]
    growth: dict[int, float]


def report(
    predictions: Predictions | Sequence[Predictions] | Mapping[str, Predictions],
    gold: GoldLike,
    output: str | Path,
    *,
    singletons: Singletons | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write a page on the errors of one coreference system, or of two side by side.

    A mapping names the systems. The page holds the corpus's text, so its licence applies.

    >>> report({"old": "old.jsonl", "new": "seed1.jsonl"}, load_gold("sample"), "errors.html")
    """
    refuse_existing(Path(output), overwrite=overwrite)
    reading = take_reading(options)
    files = _named_files(predictions, reading)
    gold = find_gold(gold, [*files.values()], **reading)
    refuse_input(Path(output), [*gold.inputs, *(file.path for file in files.values())])
    options |= {"singletons": singletons, "gold_mentions": gold_mentions}
    evaluations = {
        name: evaluate(file, gold, allow_missing=allow_missing, **options)
        for name, file in files.items()
    }
    alignments = {name: _alignment(name, evaluation) for name, evaluation in evaluations.items()}
    comparison = compare(evaluations)
    results = {system.name: system for system in comparison.systems}
    analyses = [[*map(Analysis.of, aligned.by_dialogue())] for aligned in alignments.values()]
    systems = [
        _System(
            result=results[name],
            scores=evaluations[name].scores,
            errors=breakdown.error_counts(own),
            by_kind=breakdown.links_by_kind(own),
            by_distance=breakdown.links_by_distance(own),
            growth=breakdown.growth(alignments[name]),
        )
        for name, own in zip(files, analyses, strict=True)
    ]
    curves = [value for system in systems for value in system.growth.values()]
    views = [
        dialogue_view(together, [system.scores.select([index]).headline for system in systems])
        for index, together in enumerate(zip(*analyses, strict=True))
    ]
    used = {m.left_out for view in views for marks in view.columns for m in marks}
    headline = metric_title(comparison.headline)
    page = render_page(
        "corefbench.reports",
        "report",
        scripts=["transcript.js", "explanation.js", "selection.js", "find.js"],
        names=[*files],
        sources=[printable(file.path.name) for file in files.values()],
        headline=headline,
        gold=gold,
        comparison=comparison,
        conditions=conditions(comparison.signature, comparison.dialogues),
        systems=systems,
        axes=Axes.around(systems[0].growth, curves) if curves else None,
        errors=ERRORS,
        kinds=KINDS,
        labels={label: text for label, text in LABELS.items() if label in {"right entity", *used}},
        data={
            "dialogues": views,
            "columnNames": ["Gold", *files],
            "labelled": True,
        },
    )
    write_chunks(Path(output), [page])


def _alignment(name: str, evaluation: Evaluation) -> Alignment:
    if not isinstance(evaluation.aligned, Alignment):
        raise CorefbenchError(
            f"{name} was made for {argument('task', evaluation.signature.task)}, and a report "
            "shows coreference only. Use `eval` or `compare`."
        )
    return evaluation.aligned


def _named_files(
    predictions: Predictions | Sequence[Predictions] | Mapping[str, Predictions],
    reading: Mapping[str, Any],
) -> dict[str, PredictionFile]:
    if isinstance(predictions, Predictions):
        predictions = [predictions]
    if len(predictions) not in (1, 2):
        raise CorefbenchError(
            f"a report shows one system or two, not {len(predictions)}. For more, use `compare`."
        )
    sources = predictions.values() if isinstance(predictions, Mapping) else predictions
    files = [read_predictions(source, **reading) for source in sources]
    names = predictions if isinstance(predictions, Mapping) else system_names(files)
    return dict(zip(names, files, strict=True))
