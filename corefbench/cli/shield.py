"""What a command needs around a system that it runs."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout


@contextmanager
def shielded() -> Iterator[None]:
    """Keep the output of native code and subprocesses off stdout, and end tidily when killed."""
    with open(os.dup(1), "w") as stdout, interruptible():  # noqa: PTH123
        os.dup2(2, 1)
        try:
            with redirect_stdout(stdout if sys.stdout is sys.__stdout__ else sys.stdout):
                yield
        finally:
            os.dup2(stdout.fileno(), 1)


@contextmanager
def interruptible() -> Iterator[None]:
    """Take SIGTERM and SIGHUP as Ctrl-C, so that no program is left running."""
    with ExitStack() as undo:
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                handler = signal.signal(number, signal.default_int_handler)
                undo.callback(signal.signal, number, handler)
        yield
