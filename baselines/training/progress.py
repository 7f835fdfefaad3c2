"""Telling the user how far training is: a bar on a terminal, a line a minute in a log."""

import sys
import time
from datetime import timedelta

from corefbench.terminal import printable, progress_bar

_SECONDS_BETWEEN_LINES = 60


class TrainingProgress:
    """`done` is always the share of the whole run, so that the time left covers all epochs."""

    def __init__(self, done: float, *, enabled: bool) -> None:
        self._enabled = enabled
        self._first_done = done
        self._start = self._last_line = time.monotonic()
        self.bar = progress_bar(enabled=enabled)
        self._task = self.bar.add_task("training", total=1.0)

    def advance(self, status: str, done: float) -> None:
        self.bar.update(self._task, description=status, completed=done)
        if self.bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.log(status, done)

    def log(self, status: str, done: float) -> None:
        self._last_line = time.monotonic()
        if self._first_done < done < 1:
            left = (self._last_line - self._start) * (1 - done) / (done - self._first_done)
            status += f", {timedelta(seconds=round(left))} left"
        if self._enabled:
            print(printable(status), file=sys.stderr, flush=True)
