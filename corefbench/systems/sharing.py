"""Keeps the dialogues of several users of one resolver apart."""

from typing import cast
from weakref import WeakValueDictionary

from corefbench.systems.protocols import Resolver, SharedResolver

_leases: WeakValueDictionary[int, "Lease"] = WeakValueDictionary()


def can_fork(system: object) -> bool:
    """An inherited `fork` knows nothing of the state that a subclass adds, so it does not count."""
    for kind in type(system).__mro__:
        if "fork" in vars(kind):
            return callable(getattr(system, "fork", None))
        if vars(kind).keys() & {"__init__", "reset", "step", "resolve_dialogue"}:
            break
    return False


def own_resolver(resolver: Resolver) -> Resolver:
    """Return a fork, or else the resolver itself, which then needs a `Lease`."""
    return cast(SharedResolver, resolver).fork() if can_fork(resolver) else resolver


class Lease:
    """The use of a system's dialogue state. It lapses when another lease on the system is made."""

    def __init__(self, system: object) -> None:
        self._system = system  # Held, so that its id stays its own.
        _leases[id(system)] = self

    @property
    def has_lapsed(self) -> bool:
        return _leases.get(id(self._system)) is not self
