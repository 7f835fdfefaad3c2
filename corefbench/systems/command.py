"""An outside program as a resolver: a line of JSON in, a line of JSON out."""

import copy
import os
import shlex
import shutil
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

import msgspec

from corefbench.credentials import public_setting, register_secrets
from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.json_rows import JSON_ERRORS, decode_json
from corefbench.schema import Utterance
from corefbench.systems.faults import InvalidAnswer
from corefbench.systems.program import ONE_LINE, Program
from corefbench.systems.protocols import Answer
from corefbench.systems.usage import whole_counts

_replacing = threading.Lock()
"""Keeps a thread from starting a program anew just as the run ends."""


class CommandResolver:
    """Runs `command`, without a shell, for as long as `running()` lasts. `run` sees to that."""

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            self.arguments = _split(command) if isinstance(command, str) else [*map(str, command)]
        except ValueError as error:
            raise CorefbenchError(f"cannot split the command: {error}.") from error
        if not self.arguments:
            raise CorefbenchError("the command is empty.")
        line = shlex.join(self.arguments)
        register_secrets({"command": line})
        program, *script = self.arguments[:2]
        files = [*filter(shutil.which, [program]), *filter(os.path.isfile, script)]
        digest = fingerprint([public_setting(line).encode(errors="replace")])
        self.name = " ".join([*(Path(file).name for file in files), digest])
        """The program, its script and a hash: any other argument may be a secret."""
        self.usage: Counter[str] = Counter()
        self._program: Program | None = None

    @contextmanager
    def running(self, timeout: float | None = None) -> Iterator[None]:
        """`timeout` is the most seconds that one answer may take."""
        self._program = Program(self.arguments, timeout)
        try:
            yield
            self._program.finish()
        finally:
            with _replacing:
                program, self._program = self._program, None
            program.kill()

    def reset(self) -> None:
        """Nothing is sent: turn 0 tells the program that a dialogue begins."""

    def step(self, turn: Utterance) -> Answer:
        return cast(Answer, self.ask(turn, "mentions", turn=turn.turn))

    def ask(self, request: msgspec.Struct, key: str, *, turn: int, form: str = "[...]") -> object:
        """Send one line about `turn`, and return the answer's `key`, which should be a `form`."""
        if (program := self._program) is None:
            raise CorefbenchError("use a CommandResolver inside `with resolver.running():`.")
        line = program.ask(msgspec.json.encode(request) + b"\n")
        try:
            answer = decode_json(line.removeprefix(b"\xef\xbb\xbf"))
        except (*JSON_ERRORS, UnicodeDecodeError):
            answer = None
        answer = answer if isinstance(answer, dict) else {}
        if isinstance(usage := answer.get("usage"), dict):
            self.usage.update(whole_counts(usage))
        if key not in answer:
            program.has_invalid_line = True
            what = f'answered {program.quoted(line)}, not {{"{key}": {form}}}. {ONE_LINE}'
            raise program.fault(what, InvalidAnswer)
        if answer.get("turn", turn) != turn:
            raise program.fault(f"answered for turn {excerpt(answer['turn'])}. {ONE_LINE}")
        return answer[key]

    def confirm(self) -> None:
        """End a dialogue. If one of its lines was no answer, make sure that none is left over.

        That line may have been a stray print, after which each answer is an earlier turn's. Only
        the end of the program's output shows this, so the program is started anew.
        """
        if (program := self._program) is not None and program.has_invalid_line:
            program.finish()
            with _replacing:
                if self._program is program:
                    self._program = Program(self.arguments, program.timeout)
                    program.kill()


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":  # There a backslash parts folders.
        lexer.escape = ""
    return [*lexer]


@contextmanager
def running_copies(
    resolver: CommandResolver, count: int, timeout: float | None
) -> Iterator[list[CommandResolver]]:
    """Keep `count` processes of one program running."""
    copies = [resolver, *(copy.copy(resolver) for _ in range(count - 1))]
    for each in copies[1:]:
        each.usage = Counter()
    with ExitStack() as stack:
        for each in copies:
            stack.enter_context(each.running(timeout))
        yield copies
        for program in filter(None, (each._program for each in copies)):
            program.close_input()
