"""Turns whatever a system raises into an error with its place, and without its secrets."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corefbench.credentials import public_message
from corefbench.errors import CorefbenchError

_OWN_FOLDERS = ("conversation", "harness", "systems", "tasks")
_PLUMBING = ("<frozen", *(f"{Path(__file__).parents[1] / name}{os.sep}" for name in _OWN_FOLDERS))


class SystemFault(CorefbenchError):
    """The system under test crashed, hung or gave an answer that is not valid."""


class OutOfStep(SystemFault):
    """The system answered more often than it was asked, so any answer may be another turn's."""


class OtherLanguage(CorefbenchError):
    """The system knows only English, and the corpus is in another language."""


class InvalidAnswer(SystemFault):
    """The system answered, but not in the task's form. It can be asked the next question."""


@contextmanager
def faults_at(place: str) -> Iterator[None]:
    """Surround a call into a system. `place` names the dialogue and turn."""
    try:
        yield
    except CorefbenchError as error:
        kind = type(error) if isinstance(error, SystemFault) else SystemFault
        raise kind(f"{place}: {public_message(str(error))}") from public_cause(error)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise SystemFault(f"{place}: the system raised {describe(error)}") from public_cause(error)


def describe(error: BaseException) -> str:
    """Name an error in a user's code and where it arose, in place of a traceback."""
    return f"{type(error).__name__}: {public_message(str(error))[:2000]}{user_frames(error)}"


def user_frames(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    inside = [frame for frame in frames if not frame.filename.startswith(_PLUMBING)]
    return "".join(f"\n  at {f.filename}:{f.lineno}, in {f.name}" for f in inside[-3:])


def public_cause(error: BaseException | None) -> BaseException | None:
    """A traceback shows an error's cause, so one that holds a secret is dropped."""
    text = "".join(traceback.format_exception(error))
    return error if public_message(text) == text else None
