"""All that the harness, the reports and the leaderboard know of a task."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from corefbench.errors import CorefbenchError, argument
from corefbench.formats import PredictionFile
from corefbench.formats.predictions import Row
from corefbench.schema import Dialogue, Gold, Turn
from corefbench.tasks.evaluation import Evaluation


class Question(NamedTuple):
    """One call to a system, which gives one row of its predictions."""

    turn: Turn
    shown: Any
    """All that the system sees."""
    to_row: Callable[[Any], Row]
    """Raises CorefbenchError for an answer that is not valid."""


class Task(Protocol):
    """A task is a frozen dataclass, whose fields are its options.

    It may have `check_gold(gold)`, to refuse before a run what it could not score after it.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    """What a heading adds to the name of the corpus."""
    row_type: ClassVar[type[Row]]
    gives_mentions: ClassVar[bool]
    """Whether systems always see gold mentions."""

    @property
    def headline(self) -> str:
        """The name of the figure that ranks systems."""

    @property
    def subset(self) -> str | None: ...

    def adapt_system(self, system: object) -> Any:
        """Adapt `system` to `reset()` and `step(shown)`, or raise CorefbenchError."""

    def questions(self, dialogue: Dialogue, *, gold_mentions: bool) -> Iterator[Question]:
        """In an order in which none gives away a later one's answer."""

    def canonical(self, rows: Sequence[Any]) -> Sequence[Row]:
        """Rewrite one dialogue's rows so that answers that mean the same are equal."""

    def evaluate(
        self,
        files: Sequence[PredictionFile],
        gold: Gold,
        *,
        allow_missing: bool = False,
        gold_mentions: bool | None = None,
    ) -> Evaluation: ...


def unfit(system: object, task: Task, needs: str) -> CorefbenchError:
    return CorefbenchError(
        f"{type(system).__name__} cannot do {argument('task', task.name)}, which needs {needs}. "
        "Is it a system for another task?"
    )
