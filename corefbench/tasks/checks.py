"""What `pairs` and `reg` both require of a system and of a prediction file."""

from collections import Counter
from collections.abc import Container, Sequence

from corefbench.errors import CorefbenchError, Problems
from corefbench.formats import Document, Header, PredictionFile
from corefbench.harness.task import Conditions, Task
from corefbench.schema import Gold
from corefbench.scoring.claims import check_claims
from corefbench.tasks.subsets import Place


def check_system(task: Task, system: object, conditions: Conditions, lacks: str | None) -> None:
    """`lacks` names the methods that the task needs, if `system` does not have them."""
    if isinstance(system, type):
        raise CorefbenchError(f"pass an instance, {system.__name__}(), not the class.")
    if lacks:
        raise CorefbenchError(
            f"{type(system).__name__} cannot do --task {task.name}, which needs {lacks}. "
            "Is it a system for another task?"
        )
    if conditions.batch_size > 1:
        raise CorefbenchError("--batch-size goes with --task coref only.")


def checked_header(
    task: Task, files: Sequence[PredictionFile], gold: Gold, documents: Sequence[Document]
) -> Header | None:
    for file in files:
        if file.documents:
            raise CorefbenchError(
                f"{file.path} holds coreference clusters, not the JSON Lines of --task {task.name}."
            )
    return check_claims(
        files, gold, documents, task=task.name, subset=task.subset, gold_mentions=True
    )


class Strays:
    """Collects the places that name nothing in the gold, to tell what most have in common."""

    def __init__(self) -> None:
        self._causes: Counter[str | None] = Counter()

    def add(self, place: Place, known: Container[Place], cause: str | None = None) -> None:
        turn, start, end = place
        if cause is None and (turn, start, end + 1) in known:
            cause = "Most of these would fit if they were one token longer. Are the ends inclusive?"
        elif cause is None and (turn - 1, start, end) in known:
            cause = "Most of these would fit a turn earlier. Are turns counted from 1, not from 0?"
        self._causes[cause] += 1

    def explain(self, problems: Problems) -> None:
        for cause, count in self._causes.items():
            if cause and count > self._causes.total() / 2:
                problems.hint(cause)
