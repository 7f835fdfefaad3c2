"""The score table of `run` and `eval`."""

from corefbench.comparison.tables import CaptionedTables, Table
from corefbench.comparison.titles import (
    conditions,
    metric_title,
    overlap_remark,
    percent,
    usage_title,
)
from corefbench.errors import counted
from corefbench.tasks.evaluation import Evaluation


def print_evaluation(evaluation: Evaluation) -> None:
    scores, signature, header = evaluation.scores, evaluation.signature, evaluation.header
    rows = [
        [metric_title(name), *map(percent, (score.precision, score.recall, score.f1))]
        for name, score in scores.metrics.items()
    ]
    if len(scores.headline_metrics) > 1:
        rows.append([metric_title(scores.headline_name), "", "", percent(scores.headline)])
    usage = evaluation.usage
    totals = [[usage_title(name), f"{usage[name]:,}"] for name in sorted(usage)]
    tables = [
        Table.from_rows(["Metric", "Precision", "Recall", "F1"], rows),
        Table.from_rows(["Usage", "Total"], totals),
    ]
    missing, invalid = evaluation.missing_turns, usage.get("invalid_answers")
    is_offline = header and header.online is False and not header.lookahead
    notes = [
        *conditions(signature, scores.dialogues),
        "OFFLINE: the system saw later turns" if is_offline else "",
        overlap_remark(header.training_overlap if header else None),
        "resumed without a replay" if header and header.replay_skipped else "",
        f"{counted(missing, 'missing turn')} scored as empty" if missing else "",
        f"{counted(invalid, 'invalid answer')} scored as empty" if invalid else "",
    ]
    CaptionedTables(tables, "; ".join(filter(None, notes)) + ".", [str(signature)]).print()
