"""The score table of `run` and `eval`."""

from corefbench.errors import counted
from corefbench.scoring import Evaluation
from corefbench.terminal import print_table, printable

_TITLES = {
    "muc": "MUC",
    "b_cubed": "B-cubed",
    "ceaf_e": "CEAF-e",
    "ceaf_m": "CEAF-m",
    "lea": "LEA",
    "blanc": "BLANC",
}
_SINGLETONS = {"keep": "singletons kept", "drop": "singletons dropped on both sides", None: ""}


def print_evaluation(evaluation: Evaluation) -> None:
    scores, signature, header = evaluation.scores, evaluation.signature, evaluation.header
    rows = [
        [_TITLES.get(name, name.capitalize())]
        + [f"{100 * value:.2f}" for value in (score.precision, score.recall, score.f1)]
        for name, score in scores.metrics.items()
    ]
    if signature.task == "coref":
        rows.append(["CoNLL F1", "", "", f"{100 * scores.conll_f1:.2f}"])
    print_table(["Metric", "Precision", "Recall", "F1"], rows)
    missing = evaluation.missing_turns
    conditions = [
        counted(scores.dialogues, "dialogue"),
        _SINGLETONS[signature.singletons],
        "gold mentions given" if signature.gold_mentions else "",
        "OFFLINE: the system saw later turns" if header and header.online is False else "",
        f"{counted(missing, 'missing turn')} scored as empty" if missing else "",
    ]
    print(f"\n{'; '.join(filter(None, conditions))}.")
    print(printable(f"Signature: {signature}"))
