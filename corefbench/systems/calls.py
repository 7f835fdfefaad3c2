"""Calls into a system, so that whatever it does ends in an answer or in an error with its place."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from corefbench.errors import CorefbenchError, argument, warn

Result = TypeVar("Result")
_PACKAGE = Path(__file__).parents[1]
_PLUMBING = ("<frozen", *(f"{_PACKAGE / part}{os.sep}" for part in ("harness", "systems", "tasks")))


class SystemFault(CorefbenchError):
    """The system under test crashed, hung or gave an answer that is not valid."""


class OutOfStep(SystemFault):
    """The system answered more often than it was asked, so any answer may be another turn's."""


class _Timeout(BaseException):
    """Not an Exception, so that a system's own `except Exception` lets it pass."""


def call(
    action: Callable[[], Result], place: str, timeout: float | None = None
) -> tuple[Result, float]:
    """Return what `action` gives and the milliseconds it took. `place` names dialogue and turn."""
    try:
        with _deadline(timeout):
            start = time.perf_counter()
            result = action()
            return result, round((time.perf_counter() - start) * 1000, 3)
    except _Timeout as stop:
        raise SystemFault(
            f"{place}: the system gave no answer within {timeout:g} s ({argument('timeout')})."
            f"{_where(stop, 1)}"
        ) from None
    except CorefbenchError as error:
        kind = type(error) if isinstance(error, SystemFault) else SystemFault
        raise kind(f"{place}: {error}") from error
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise SystemFault(f"{place}: the system raised {describe(error)}") from error


def describe(error: BaseException) -> str:
    """Name an error in a user's code and where it arose, in place of a traceback."""
    return f"{type(error).__name__}: {str(error)[:2000]}{_where(error)}"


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
