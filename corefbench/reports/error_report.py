"""Puts the report together."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast, get_args
from urllib.parse import urlencode

from msgspec.structs import replace

from corefbench.comparison import breakdown
from corefbench.comparison.analysis import Error, analyse
from corefbench.comparison.groups import Group, group_table, score_groups
from corefbench.comparison.naming import named, system_names
from corefbench.comparison.result import metric_table
from corefbench.comparison.significance import compare
from corefbench.comparison.tables import Table
from corefbench.comparison.titles import conditions
from corefbench.errors import CorefbenchError, argument, counted
from corefbench.formats import Document, PredictionFile, documents_of
from corefbench.formats.format import take_reading
from corefbench.formats.output import refuse_existing, refuse_input, write_chunks
from corefbench.metrics.rules import Convention, Match, Plurals, Singletons, Zeros
from corefbench.reports.charts import Axes
from corefbench.reports.pages import render_page
from corefbench.reports.transcripts import DialogueView, dialogue_view, with_names
from corefbench.schema import Gold
from corefbench.tasks.coref.alignment import Alignment
from corefbench.tasks.coref.task import CorefTask
from corefbench.tasks.evaluation import Evaluation
from corefbench.tasks.gold import CorpusSpec, GoldLike, find_gold
from corefbench.tasks.registry import with_corpus_rules
from corefbench.tasks.scoring import Predictions, as_file, evaluate
from corefbench.terminal import printable


def report(
    predictions: Predictions | Sequence[Predictions] | Mapping[str, Predictions],
    gold: GoldLike,
    output: str | Path,
    *,
    convention: Convention | None = None,
    match: Match | None = None,
    singletons: Singletons | None = None,
    zeros: Zeros | None = None,
    plurals: Plurals | None = None,
    gold_mentions: bool | None = None,
    allow_missing: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write a page on the errors of one coreference system, or of two side by side.

    For a corpus without labels it shows the links alone. It holds the text, so its licence applies.

    Args:
        predictions: One or two, as `evaluate` takes them. A mapping names the systems.
        output: The HTML file.

    >>> report({"old": "old.jsonl", "new": "seed1.jsonl"}, load_gold("sample"), "errors.html")
    """
    refuse_existing(Path(output), overwrite=overwrite)
    reading = take_reading(options)
    files = _named_files(predictions, reading)
    if gold is None or (isinstance(gold, CorpusSpec) and not gold.corpus):
        _refuse_chats(files.values())
    gold = find_gold(gold, [*files.values()], **reading)
    refuse_input(Path(output), [*gold.inputs, *(file.path for file in files.values())])
    if labelled := _has_mentions(documents_of(gold.dialogues)):
        options |= {"convention": convention, "match": match, "zeros": zeros, "plurals": plurals}
        options |= {"singletons": singletons, "gold_mentions": gold_mentions}
        views, context = _scored(files, gold, allow_missing=allow_missing, **options)
    else:
        views, context = _unscored(files, gold, allow_missing=allow_missing)
    used = {mark.left_out for view in views for marks in view.columns for mark in marks}
    page = render_page(
        "corefbench.reports",
        "report",
        scripts=["transcript.js", "explanation.js", "selection.js", "find.js"],
        names=[*files],
        sources=[printable(f.path.name) if f.path.suffix else "" for f in files.values()],
        gold=gold,
        labels={"right entity", *used},
        data={"dialogues": views, "columnNames": ["Gold", *files], "labelled": labelled},
        **context,
    )
    write_chunks(Path(output), [page])


def _scored(
    files: Mapping[str, PredictionFile], gold: Gold, **options: Any
) -> tuple[list[DialogueView], dict[str, Any]]:
    evaluations = {name: evaluate(file, gold, **options) for name, file in files.items()}
    alignments = {name: _alignment(name, evaluation) for name, evaluation in evaluations.items()}
    comparison = compare(evaluations)
    results = {system.name: system for system in comparison.systems}
    systems = [results[name] for name in files]
    analyses = {name: analyse(alignment) for name, alignment in alignments.items()}
    scores = [evaluation.scores for evaluation in evaluations.values()]
    views = [
        dialogue_view(together, [s.select([index]).headline for s in scores], is_key=gold.is_key)
        for index, together in enumerate(zip(*analyses.values(), strict=True))
    ]
    links = score_groups({name: [run] for name, run in evaluations.items()}, "mention")
    curves = [*map(breakdown.growth, alignments.values())]
    heights = [value for curve in curves for value in curve.values()]
    return views, {
        "comparison": comparison,
        "conditions": conditions(comparison.signature, comparison.dialogues),
        "systems": systems,
        "errors": [
            e for e in get_args(Error) if e != "wrong referents" or comparison.signature.plurals
        ],
        "error_counts": {name: breakdown.error_counts(own) for name, own in analyses.items()},
        "metric_table": metric_table(systems, name_systems=len(systems) > 1),
        "link_tables": {name: _link_table(name, own, len(files)) for name, own in links.items()},
        "groups": links,
        "curves": dict(zip(files, curves, strict=True)),
        "axes": Axes.around(curves[0], heights) if heights else None,
    }


def _link_table(name: str, groups: Mapping[str, Group], systems: int) -> Table:
    """Each row links to the address of its errors."""
    table = group_table(name, groups, name_systems=systems > 1)
    links = [
        "#" + urlencode({name: "" if label == "all" else label, "system": system})
        for label in groups
        for system in range(1, systems + 1)
    ]
    return replace(table, columns=[replace(table.columns[0], links=links), *table.columns[1:]])


def _unscored(
    files: Mapping[str, PredictionFile], gold: Gold, *, allow_missing: bool
) -> tuple[list[DialogueView], dict[str, Any]]:
    whole = CorefTask(singletons="keep", plurals="zhou-choi")  # These rules leave nothing out.
    task = cast(CorefTask, with_corpus_rules(whole, gold))
    alignments = [task.align(f.shards, gold, allow_missing=allow_missing) for f in files.values()]
    views = []
    for together in zip(*map(analyse, alignments), strict=True):
        views.append(view := dialogue_view(together, None, is_key=gold.is_key))
        rows = (alignment.costs for alignment in alignments)
        view.columns[1:] = map(with_names, view.columns[1:], together, rows)
    return views, {
        "comparison": None,
        "errors": [],
        "groups": {},
        "conditions": [counted(len(views), "dialogue")],
    }


def _has_mentions(documents: Iterable[Document]) -> bool:
    return any(len(d.mentions) or d.plurals or d.irregular_count for d in documents)


def _refuse_chats(files: Iterable[PredictionFile]) -> None:
    for file in files:
        if file.documents and not _has_mentions(file.documents):
            raise CorefbenchError(
                f"{file.path} holds no predictions. To see its links, report on the file that "
                f"`corefbench run SYSTEM --corpus {file.path} -o FILE` writes."
            )


def _alignment(name: str, evaluation: Evaluation) -> Alignment:
    if not isinstance(evaluation.aligned, Alignment):
        raise CorefbenchError(
            f"{name} was made for {argument('task', evaluation.signature.task)}, and a report "
            "shows coreference only. Use `eval` or `compare`."
        )
    return evaluation.aligned


def _named_files(predictions: Any, reading: Mapping[str, Any]) -> dict[str, PredictionFile]:
    sources = named(predictions)
    if len(sources) not in (1, 2):
        raise CorefbenchError(
            f"a report shows one system or two, not {len(sources)}. For more, use `compare`."
        )
    files = [as_file(source, name, **reading) for name, source in sources.items()]
    names = sources if isinstance(predictions, Mapping) else system_names(files)
    return dict(zip(names, files, strict=True))
