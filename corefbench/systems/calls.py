"""Calls into a system, so that whatever it does ends in an answer or in an error with its place."""

import os
import signal
import threading
import time
import traceback
from collections.abc import AsyncIterable, Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from corefbench.credentials import public_message
from corefbench.errors import CorefbenchError, argument, warn

Result = TypeVar("Result")
_PACKAGE = Path(__file__).parents[1]
_PLUMBING = ("<frozen", *(f"{_PACKAGE / part}{os.sep}" for part in ("harness", "systems", "tasks")))


class SystemFault(CorefbenchError):
    """The system under test crashed, hung or gave an answer that is not valid."""


class OutOfStep(SystemFault):
    """The system answered more often than it was asked, so any answer may be another turn's."""


class InvalidAnswer(CorefbenchError):
    """The system answered, but not in the task's form. It can be asked the next question."""


class _Timeout(BaseException):
    """Not an Exception, so that a system's own `except Exception` lets it pass."""


class _Stopped(BaseException):
    """Ends a thread whose answers are no longer wanted."""


class Watch:
    """Lets another thread see when this one's call is overdue, since no signal can reach it."""

    _of_thread = threading.local()

    def __init__(self, stopped: threading.Event) -> None:
        self._stopped = stopped
        self._pending: tuple[float, str, float] | None = None

    def begin(self) -> None:
        """Watch every `call` of this thread."""
        self._of_thread.watch = self

    @classmethod
    def current(cls) -> "Watch | None":
        return getattr(cls._of_thread, "watch", None)

    @contextmanager
    def over(self, place: str, seconds: float | None) -> Iterator[None]:
        if self._stopped.is_set():
            raise _Stopped
        outer = self._pending
        self._pending = outer if seconds is None else (time.monotonic() + seconds, place, seconds)
        try:
            yield
            if seconds is not None and self._pending and time.monotonic() > self._pending[0]:
                raise _Timeout
        finally:
            self._pending = outer

    def raise_if_overdue(self) -> None:
        if (pending := self._pending) and time.monotonic() > pending[0]:
            raise SystemFault(_no_answer(*pending[1:]))


def call(
    action: Callable[[], Result], place: str, timeout: float | None = None
) -> tuple[Result, float]:
    """Return what `action` gives and the milliseconds it took. `place` names dialogue and turn."""
    watch = Watch.current()
    try:
        with watch.over(place, timeout) if watch else _deadline(timeout):
            start = time.perf_counter()
            result = action()
            return result, round((time.perf_counter() - start) * 1000, 3)
    except _Timeout as stop:
        raise SystemFault(_no_answer(place, timeout) + _where(stop, 1)) from None
    except CorefbenchError as error:
        kind = type(error) if isinstance(error, SystemFault) else SystemFault
        raise kind(f"{place}: {public_message(str(error))}") from public_cause(error)
    except (KeyboardInterrupt, _Stopped):
        raise
    except BaseException as error:
        raise SystemFault(f"{place}: the system raised {describe(error)}") from public_cause(error)


def await_if_needed(result: Any) -> Any:
    """Wait for what an `async def` returned. Any other result is ready as it is."""
    if not isinstance(result, Awaitable | AsyncIterable):
        return result
    from corefbench.systems.coroutines import wait_for  # Scoring need not import asyncio.

    return wait_for(result)


def describe(error: BaseException) -> str:
    """Name an error in a user's code and where it arose, in place of a traceback."""
    return f"{type(error).__name__}: {public_message(str(error))[:2000]}{_where(error)}"


def public_cause(error: BaseException | None) -> BaseException | None:
    """A traceback shows an error's cause, so one that holds a secret is dropped."""
    text = "".join(traceback.format_exception(error))
    return error if public_message(text) == text else None


def _no_answer(place: str, timeout: float | None) -> str:
    return f"{place}: the system gave no answer within {timeout:g} s ({argument('timeout')})."


def _where(error: BaseException, skip: int = 0) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    inside = [f for f in frames[: len(frames) - skip] if not _is_plumbing(f.filename)]
    return "".join(f"\n  at {f.filename}:{f.lineno}, in {f.name}" for f in inside[-3:])


def _is_plumbing(filename: str) -> bool:
    return filename.startswith(_PLUMBING)


@contextmanager
def _deadline(seconds: float | None) -> Iterator[None]:
    if seconds is None:
        yield
        return
    if not hasattr(signal, "SIGALRM") or threading.current_thread() is not threading.main_thread():
        warn("the timeout is not enforced: for Python systems it needs the main thread on Unix.")
        yield
        return

    expired = False

    def expire(number: int, frame: object) -> None:
        nonlocal expired
        expired = True
        raise _Timeout

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    if expired:  # The system caught it with a bare `except`.
        raise _Timeout
