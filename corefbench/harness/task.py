"""What the harness needs to know of a task, to run it and to score it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from corefbench.formats import PredictionFile
from corefbench.formats.predictions import Row
from corefbench.schema import Dialogue, Gold
from corefbench.scoring import Evaluation


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """How a system is driven."""

    gold_mentions: bool = False
    batch_size: int = 1
    timeout: float | None = None


class Task(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def subset(self) -> str | None: ...

    @property
    def row_type(self) -> type[Row]: ...

    @property
    def gives_mentions(self) -> bool:
        """Whether systems always see gold mentions."""

    def row_count(self, dialogue: Dialogue) -> int:
        """How many rows a finished dialogue has."""

    def is_online(self, system: object, conditions: Conditions) -> bool:
        """Raises CorefbenchError if `system` cannot do this task under `conditions`."""

    def predict(
        self, system: object, dialogues: Sequence[Dialogue], conditions: Conditions
    ) -> Iterator[tuple[Dialogue, Sequence[Row]]]:
        """Yield each dialogue with its rows as soon as it is finished, in any order."""

    def evaluate(
        self, files: Sequence[PredictionFile], gold: Gold, *, allow_missing: bool = False
    ) -> Evaluation: ...
