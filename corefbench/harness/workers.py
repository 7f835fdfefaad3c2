"""What a worker in another process is sent, and what it does with that."""

import pickle
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from corefbench.errors import CorefbenchError, spelling_arguments
from corefbench.harness.loop import Answered, Loop, Plan
from corefbench.schema import Dialogue
from corefbench.systems.faults import describe
from corefbench.systems.sharing import running

_NAME_IT = "Name it, as in file.py:Class, so that each worker can load it."
_own = threading.local()


@dataclass(frozen=True)
class Job:
    name: str
    load: Callable[[], object]
    adapt: Callable[[object], object]
    """To the corpus."""
    plan: Plan
    spelling: Callable[[str, object], str]
    id: UUID = field(default_factory=uuid4)
    """So that a worker loads the system anew for each run."""

    def pickled(self) -> bytes:
        """As bytes it is cheap to send with each dialogue, and no log shows its options."""
        import cloudpickle

        try:
            return bytes(cloudpickle.dumps(self))
        except CorefbenchError:
            raise
        except Exception as error:  # An object's own code decides what is raised.
            raise CorefbenchError(
                f"{self.name} cannot be sent to a worker ({error}). {_NAME_IT}"
            ) from None


class _Worker:
    def __init__(self, pickled: bytes) -> None:
        try:
            self.pickled, self.job = pickled, pickle.loads(pickled)
        except (ImportError, AttributeError) as error:
            raise CorefbenchError(
                f"a worker cannot rebuild the system: {describe(error)}\n  {_NAME_IT}"
            ) from None
        with spelling_arguments(self.job.spelling):
            system = self.job.adapt(self.job.load())
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        (system,) = stack.enter_context(running(system, 1, self.job.plan.timeout))
        self.loop = Loop(system, self.job.plan)


def answer(job: bytes, dialogue: Dialogue) -> Answered:
    """Each thread of a worker keeps the system of its latest job."""
    worker, _own.worker = getattr(_own, "worker", None), None
    if worker is None or worker.pickled != job:
        worker = _Worker(job)
    with spelling_arguments(worker.job.spelling):
        answered = worker.loop.answer(dialogue)
    _own.worker = worker  # Not after a fault, which may have left the system in any state.
    return answered
