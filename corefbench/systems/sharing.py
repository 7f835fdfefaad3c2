"""Gives each dialogue under way a system of its own: a fork, a new load or a process."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast
from weakref import WeakValueDictionary

from corefbench.errors import CorefbenchError, argument
from corefbench.systems.command import CommandResolver, running_copies
from corefbench.systems.faults import faults_at
from corefbench.systems.protocols import Resolver, SharedResolver
from corefbench.systems.usage import counter_of

_leases: WeakValueDictionary[int, "Lease"] = WeakValueDictionary()


def has_own(system: object, method: str) -> bool:
    """An inherited `fork` or `get_state` knows nothing of the state that a subclass adds."""
    for kind in type(system).__mro__:
        if method in vars(kind):
            return callable(getattr(system, method, None))
        if vars(kind).keys() & {"__init__", "reset", "step", "resolve_dialogue"}:
            break
    return False


def own_resolver(resolver: Resolver) -> Resolver:
    """Return a fork, or else the resolver itself, which then needs a `Lease`."""
    return cast(SharedResolver, resolver).fork() if has_own(resolver, "fork") else resolver


class Lease:
    """The use of a system's dialogue state. It lapses when another lease on the system is made."""

    def __init__(self, system: object) -> None:
        self._system = system  # Held, so that its id stays its own.
        _leases[id(system)] = self

    def check(self) -> None:
        if self.has_lapsed:
            raise CorefbenchError(
                f"this {type(self._system).__name__} has since begun another dialogue, and holds "
                "only one. To serve several at once, it needs a method `fork()` that returns a "
                "resolver with the same weights and no dialogue."
            )

    @property
    def has_lapsed(self) -> bool:
        return _leases.get(id(self._system)) is not self


def running(
    system: Any, count: int, timeout: float | None, reload: Callable[[], object] | None = None
) -> AbstractContextManager[list[Any]]:
    """Keep `count` copies ready. `reload` makes another of a system that cannot fork."""
    if isinstance(system, CommandResolver):
        return running_copies(system, count, timeout)
    if count == 1:
        return nullcontext([system])
    name = type(system).__name__
    if has_own(system, "fork"):
        with faults_at(f"{name}.fork"):
            copies = [system.fork() for _ in range(count)]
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
    return nullcontext(copies)
