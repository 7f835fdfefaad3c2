"""Gives each dialogue under way a system of its own: a fork, a new load or a process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from corefbench.errors import CorefbenchError, argument
from corefbench.systems.calls import call
from corefbench.systems.command import CommandResolver, running_copies
from corefbench.systems.sharing import can_fork
from corefbench.systems.usage import counter_of

MAX_CONCURRENCY = 1024


class Worker(NamedTuple):
    """A system that holds one dialogue at a time."""

    system: Any
    timeout: float | None
    """What is left for `call` to enforce. A program has a timeout of its own."""


def check_concurrency(count: int) -> None:
    if not 1 <= count <= MAX_CONCURRENCY:
        raise CorefbenchError(
            f"{argument('concurrency')} must be from 1 to {MAX_CONCURRENCY:,}, not {count}."
        )


@contextmanager
def workers(
    system: Any,
    count: int = 1,
    *,
    timeout: float | None = None,
    reload: Callable[[], object] | None = None,
) -> Iterator[list[Worker]]:
    """Keep `count` workers ready. `reload` makes another of a system that cannot fork."""
    check_concurrency(count)
    if isinstance(system, CommandResolver):
        with running_copies(system, count, timeout) as programs:
            yield [Worker(program, None) for program in programs]
    else:
        systems = [system] if count == 1 else _copies(system, count, reload)
        yield [Worker(each, timeout) for each in systems]


def _copies(system: Any, count: int, reload: Callable[[], object] | None) -> list[object]:
    name = type(system).__name__
    if can_fork(system):
        copies = [call(system.fork, f"{name}.fork")[0] for _ in range(count)]
    else:
        copies = [system, *(reload() if reload else system for _ in range(count - 1))]
        if len({*map(id, copies)}) < count:
            raise CorefbenchError(
                f"{argument('concurrency', count)} needs a resolver for each dialogue, and there "
                f"is one {name}. Give its class a method `fork()` that returns a resolver with the "
                "same weights and no dialogue, or name the class, as in file.py:Class."
            )
    counters = [counter for counter in map(counter_of, copies) if counter is not None]
    if len({*map(id, counters)}) < len(counters):
        raise CorefbenchError(
            f"the copies of {name} share one `usage`, so each would count the others' too. "
            "Give each a Counter of its own."
        )
    return copies
