"""An outside program as a resolver: a line of JSON in, a line of JSON out."""

import os
import queue
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, cast

import msgspec

from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.formats.json_rows import JSON_ERRORS, decode_json
from corefbench.formats.source import MIB
from corefbench.schema import Utterance
from corefbench.systems.calls import OutOfStep
from corefbench.systems.protocols import Answer

MAX_ANSWER_BYTES = 16 * MIB
MAX_STDERR_BYTES = 256 * MIB
"""For one turn. Any less is drained and forgotten, but for its end."""
_TAIL_BYTES = 2000
_EXIT_SECONDS = 2
_ONE_LINE = "It must write exactly one line to stdout for each turn, and all else to stderr."


class CommandResolver:
    """Runs `command`, without a shell, for as long as `running()` lasts. `run` sees to that."""

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            self.arguments = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise CorefbenchError(f"cannot split the command {command!r}: {error}.") from error
        if not self.arguments:
            raise CorefbenchError("the command is empty.")
        self._program: _Program | None = None

    @contextmanager
    def running(self, timeout: float | None = None) -> Iterator[None]:
        """`timeout` is the most seconds that one answer may take."""
        self._program = program = _Program(self.arguments, timeout)
        try:
            yield
            program.finish()
        finally:
            self._program = None
            program.kill()

    def reset(self) -> None:
        """Nothing is sent: turn 0 tells the program that a dialogue begins."""

    def step(self, turn: Utterance) -> Answer:
        return cast(Answer, self.ask(turn, "mentions", turn=turn.turn))

    def ask(self, request: msgspec.Struct, key: str, *, turn: int, form: str = "[...]") -> object:
        """Send one line about `turn`, and return the answer's `key`, which should be a `form`."""
        if self._program is None:
            raise CorefbenchError("use a CommandResolver inside `with resolver.running():`.")
        line = self._program.ask(msgspec.json.encode(request) + b"\n")
        try:
            answer = decode_json(line.removeprefix(b"\xef\xbb\xbf"))
        except (*JSON_ERRORS, UnicodeDecodeError):
            answer = None
        if not isinstance(answer, dict) or key not in answer:
            shown = excerpt(line[:200].decode(errors="replace").strip(), 100)
            raise self._program.fault(f'answered {shown}, not {{"{key}": {form}}}. {_ONE_LINE}')
        if answer.get("turn", turn) != turn:
            raise self._program.fault(f"answered for turn {excerpt(answer['turn'])}. {_ONE_LINE}")
        return answer[key]


@contextmanager
def started(system: object, timeout: float | None) -> Iterator[float | None]:
    """Keep a program running. Give the timeout that is left for the caller to enforce."""
    if isinstance(system, CommandResolver):
        with system.running(timeout):
            yield None
    else:
        yield timeout


class _Program:
    """A thread serves each pipe, so that no full or idle pipe can stall the run."""

    def __init__(self, arguments: list[str], timeout: float | None) -> None:
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise CorefbenchError(f"cannot start {arguments[0]!r}: {error.strerror}.") from error
        self.timeout = timeout
        self.requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.stderr_tail = b""
        self.stderr_bytes = 0
        self.has_answered = False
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
        try:
            line = self.lines.get(timeout=self.timeout and min(self.timeout, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise self.fault(
                f"gave no answer within {self.timeout:g} s ({argument('timeout')}). "
                "Does it end each answer with a newline, and flush stdout?"
            ) from None
        if not line:
            raise self._ended()
        if len(line) > MAX_ANSWER_BYTES:
            raise self.fault(
                f"wrote a line longer than the limit of {MAX_ANSWER_BYTES // MIB} MiB."
            )
        self.has_answered = True
        return line

    def finish(self) -> None:
        """Close its input. A line left over means that answers were given to the wrong turns."""
        self.requests.put(b"")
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

    def fault(self, what: str) -> CorefbenchError:
        tail = self.stderr_tail.decode(errors="replace").strip().splitlines()[-10:]
        quoted = "".join(f"\n    {line}" for line in tail)
        return CorefbenchError(f"the program {what}" + (quoted and f"\n  Its stderr ends:{quoted}"))

    def _refuse_extra(self, line: bytes) -> None:
        if not line:
            return
        shown = excerpt(line[:200].decode(errors="replace").strip())
        extra = f"wrote a line that nobody asked for, {shown}"
        # Any other stray line is refused when read as an answer, so it cannot have shifted them.
        if line.lstrip().startswith(b"{"):
            raise OutOfStep(
                f"the program {extra}, so its answers may belong to other turns. {_ONE_LINE}"
            )
        raise self.fault(f"{extra}. {_ONE_LINE}")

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
