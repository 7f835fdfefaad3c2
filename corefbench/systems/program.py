"""The process of an outside program: its pipes, its timeout and its end."""

import math
import os
import queue
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from typing import IO

from corefbench.credentials import HIDDEN, argument_values, public_message
from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.formats.source import MIB
from corefbench.systems.faults import OutOfStep

MAX_ANSWER_BYTES = 16 * MIB
MAX_STDERR_BYTES = 256 * MIB
"""For one turn. Any less is drained and forgotten, but for its end."""
ONE_LINE = "It must write exactly one line to stdout for each turn, and all else to stderr."
_TAIL_BYTES = 2000
_EXIT_SECONDS = 2
_POLL_SECONDS = 0.05


class Program:
    """A thread serves each pipe, so that no full or idle pipe can stall the run."""

    def __init__(self, arguments: list[str], timeout: float | None) -> None:
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            name = re.sub(r"(=|\s+-).*", rf"\1{HIDDEN}", arguments[0], flags=re.DOTALL)
            advice = " No shell runs it: to set a variable, begin with `env`." * ("=" in name)
            raise CorefbenchError(f"cannot start {name!r}: {error.strerror}.{advice}") from None
        self.timeout = timeout
        self.secrets = argument_values(arguments[1:])
        self.requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.stderr_tail = b""
        self.stderr_bytes = 0
        self.has_answered = False
        self.has_invalid_line = False
        """Whether a line that was no answer has been taken in the place of one."""
        process = self.process
        serve = [(self._send, process.stdin), (self._receive, process.stdout)]
        self.drainer = threading.Thread(target=self._drain, args=[process.stderr], daemon=True)
        self.drainer.start()
        for target, stream in serve:
            threading.Thread(target=target, args=[stream], daemon=True).start()

    def ask(self, request: bytes) -> bytes:
        if self.has_answered and not self.lines.empty():
            self._refuse_extra(self.lines.get())
            raise self._ended()
        self.stderr_bytes = 0
        self.requests.put(request)
        line = self._next_line()
        if not line:
            raise self._ended()
        if len(line) > MAX_ANSWER_BYTES:
            raise self.fault(
                f"wrote a line longer than the limit of {MAX_ANSWER_BYTES // MIB} MiB."
            )
        self.has_answered = True
        return line

    def close_input(self) -> None:
        self.requests.put(b"")

    def finish(self) -> None:
        """Close its input. A line left over means that answers were given to the wrong turns."""
        self.close_input()
        with suppress(queue.Empty):
            self._refuse_extra(self.lines.get(timeout=_EXIT_SECONDS))
        if status := self._exit_status():
            warn(f"the program answered every turn, then exited with status {status}.")

    def kill(self) -> None:
        """End the program and all that it started."""
        self.requests.put(b"")
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def quoted(self, line: bytes) -> str:
        return excerpt(self._public(line[:_TAIL_BYTES]), 100)

    def _public(self, output: bytes) -> str:
        return public_message(output.decode(errors="replace"), self.secrets).strip()

    def fault(self, what: str, kind: type[CorefbenchError] = CorefbenchError) -> CorefbenchError:
        tail = self._public(self.stderr_tail).splitlines()[-10:]
        lines = "".join(f"\n    {line}" for line in tail)
        return kind(f"the program {what}" + (lines and f"\n  Its stderr ends:{lines}"))

    def _next_line(self) -> bytes:
        """Empty once the program has ended, even if a child of it holds the pipe open."""
        deadline = time.monotonic() + (self.timeout or math.inf)
        while self.process.poll() is None:
            with suppress(queue.Empty):
                return self.lines.get(timeout=_POLL_SECONDS)
            if time.monotonic() >= deadline:
                raise self.fault(
                    f"gave no answer within {self.timeout:g} s ({argument('timeout')}). "
                    "Does it end each answer with a newline, and flush stdout?"
                )
        with suppress(queue.Empty):
            return self.lines.get(timeout=_EXIT_SECONDS)
        return b""

    def _refuse_extra(self, line: bytes) -> None:
        if not line:
            return
        extra = f"wrote a line that nobody asked for, {self.quoted(line)}"
        # Any other stray line is refused when read as an answer, so it cannot have shifted them.
        if self.has_invalid_line or line.lstrip().startswith(b"{"):
            raise OutOfStep(
                f"the program {extra}, so its answers may belong to other turns. {ONE_LINE}"
            )
        raise self.fault(f"{extra}. {ONE_LINE}")

    def _exit_status(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_SECONDS)
            self.drainer.join(_EXIT_SECONDS)
        return self.process.returncode

    def _ended(self) -> CorefbenchError:
        if self.stderr_bytes > MAX_STDERR_BYTES:
            return self.fault(f"wrote over {MAX_STDERR_BYTES // MIB} MiB to stderr in one turn.")
        status = self._exit_status()
        if status is None:
            return self.fault("closed its stdout without answering.")
        how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        return self.fault(f"{how} without answering.")

    def _send(self, stdin: IO[bytes]) -> None:
        with suppress(OSError), stdin:
            while request := self.requests.get():
                stdin.write(request)
                stdin.flush()

    def _receive(self, stdout: IO[bytes]) -> None:
        with stdout:
            # Two lines waiting are already a fault; reading on would let a flood fill the memory.
            while self.lines.qsize() < 2 and (line := stdout.readline(MAX_ANSWER_BYTES + 1)):
                if line.strip():
                    self.lines.put(line)
        self.lines.put(b"")

    def _drain(self, stderr: IO[bytes]) -> None:
        with stderr:
            while chunk := os.read(stderr.fileno(), MIB):
                self.stderr_tail = (self.stderr_tail + chunk)[-_TAIL_BYTES:]
                self.stderr_bytes += len(chunk)
                if self.stderr_bytes > MAX_STDERR_BYTES:
                    self.lines.put(b"")
                    return
