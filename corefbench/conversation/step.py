"""The one step of a dialogue: show a system a turn, and wait for, time and check its answer."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from typing import Any, NoReturn, TypeVar

from corefbench.errors import argument, warn
from corefbench.systems.command import CommandResolver
from corefbench.systems.coroutines import await_if_needed
from corefbench.systems.faults import SystemFault, faults_at, user_frames
from corefbench.systems.sharing import Lease

DEFAULT_TIMEOUT = 300

Result = TypeVar("Result")


class Stepper:
    """Takes a system through one dialogue at a time. A fault is a `SystemFault` with its `place`.

    `resolver` is the system as a task has adapted it. `timeout` is in seconds for each turn.
    """

    def __init__(self, system: object, resolver: Any, timeout: float | None = None) -> None:
        self.system, self.resolver = system, resolver
        self.lease = Lease(system)
        self.ms = 0.0
        """What the last call took."""
        self.cancelled: threading.Event | None = None
        """Given to one that works in a thread, whose owner must call `raise_if_overdue`."""
        # A program has a timeout of its own.
        self._timeout = None if isinstance(system, CommandResolver) else timeout
        self._due: tuple[float, str] | None = None

    def reset(self, place: str) -> None:
        self.lease = Lease(self.system)
        self.call(lambda: await_if_needed(self.resolver.reset()), place)

    def step(self, ask: Callable[[], object], read: Callable[[Any], Result], place: str) -> Result:
        """Return what `read` makes of the answer. It may raise `InvalidAnswer`."""
        # The answer may be a generator, whose work belongs to this turn's time.
        return self.call(lambda: read(await_if_needed(ask())), place)

    def call(self, action: Callable[[], Result], place: str, turns: int = 1) -> Result:
        """Run any of the system's code, which may take as long as so many `turns`."""
        if self.cancelled and self.cancelled.is_set():
            raise CancelledError
        limit = self._limit(self._timeout * turns, place) if self._timeout else nullcontext()
        with faults_at(place), limit:
            start = time.perf_counter()
            try:
                return action()
            finally:
                self.ms = round((time.perf_counter() - start) * 1000, 3)

    def raise_if_overdue(self) -> None:
        if (due := self._due) and time.monotonic() > due[0]:
            raise SystemFault(due[1])

    @contextmanager
    def _limit(self, seconds: float, place: str) -> Iterator[None]:
        late = f"the system gave no answer within {seconds:g} s ({argument('timeout')})."
        self._due = end, _ = time.monotonic() + seconds, f"{place}: {late}"
        try:
            with nullcontext() if self.cancelled else _alarm(seconds):
                yield
        except _Timeout as stop:
            raise SystemFault(late + user_frames(stop)) from None
        finally:
            self._due = None
        if time.monotonic() > end:  # No signal reached it, or it caught one with a bare `except`.
            raise SystemFault(late)


class _Timeout(BaseException):
    """Not an Exception, so that a system's own `except Exception` lets it pass."""


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    if not hasattr(signal, "SIGALRM") or threading.current_thread() is not threading.main_thread():
        if seconds < DEFAULT_TIMEOUT:
            warn("outside the main thread on Unix, the timeout stops a turn only once it ends.")
        yield
        return

    def expire(number: int, frame: object) -> NoReturn:
        raise _Timeout

    previous = signal.signal(signal.SIGALRM, expire)
    timer = signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        signal.setitimer(signal.ITIMER_REAL, *timer)  # The caller's own.
