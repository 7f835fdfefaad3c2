"""The score table of `run` and `eval`."""

from corefbench.errors import counted
from corefbench.scoring import Evaluation
from corefbench.scoring.titles import conditions, metric_title, percent
from corefbench.terminal import print_table, printable


def print_evaluation(evaluation: Evaluation) -> None:
    scores, signature, header = evaluation.scores, evaluation.signature, evaluation.header
    rows = [
        [metric_title(name), *map(percent, (score.precision, score.recall, score.f1))]
        for name, score in scores.metrics.items()
    ]
    if signature.task == "coref":
        rows.append([metric_title("conll_f1"), "", "", percent(scores.conll_f1)])
    print_table(["Metric", "Precision", "Recall", "F1"], rows)
    missing = evaluation.missing_turns
    notes = [
        *conditions(signature, scores.dialogues),
        "OFFLINE: the system saw later turns" if header and header.online is False else "",
        f"{counted(missing, 'missing turn')} scored as empty" if missing else "",
    ]
    print(f"\n{'; '.join(filter(None, notes))}.")
    print(printable(f"Signature: {signature}"))
