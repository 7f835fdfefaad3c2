"""Asks the model about each turn, and once more if its reply cannot be read."""

import threading
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import msgspec

from corefbench.errors import CorefbenchError, excerpt, warn
from corefbench.schema import PredictedMention, Scheme, Spans, Utterance
from corefbench.systems.faults import InvalidAnswer
from corefbench.systems.llm.completions import Reply
from corefbench.systems.llm.instructions import Instructions
from corefbench.systems.llm.replies import Unreadable, read_reply
from corefbench.systems.llm.server import Server
from corefbench.systems.llm.transcript import Message, Transcript, tokens_of
from corefbench.systems.protocols import LeaveOut
from corefbench.systems.spec import Reloadable
from corefbench.systems.usage import NEARLY_ALL

REPLY_LIMITS = ("max_tokens", "max_completion_tokens")
_COUNTS = ("requests", "prompt_tokens", "completion_tokens", "invalid_answers")
_ROOM_FOR_MARKS = 128
"""A reply may take so many tokens, and one for each character of its turn."""
_WATCHED_TURNS, _FEWEST_FAILURES = 20, 5
_SHORTEST_PROMPT = 256
"""In tokens. A lower count is a placeholder, or leaves out what the server had cached."""
_TEMPLATE_TOKENS = 64
"""By so many the counts of a gateway's providers may differ."""


class LLMResolver(Reloadable):
    """`parameters` go into each request's body, where None removes one."""

    def __init__(
        self,
        server: Server,
        instructions: Instructions,
        parameters: Mapping[str, Any],
        context: int,
    ) -> None:
        self._server = server
        self._instructions = instructions
        self._parameters = parameters
        self._context = context
        # These two are of all forks.
        self._first_warning = threading.Semaphore()
        self._failures: deque[bool] = deque(maxlen=_WATCHED_TURNS)
        self._begin()

    def _begin(self) -> Self:
        self.usage = Counter(dict.fromkeys(_COUNTS, 0))
        self.reset()
        return self

    def fork(self) -> Self:
        return copy(self)._begin()

    def for_corpus(
        self,
        corpus: str,
        scheme: Scheme | None,
        *,
        spans: Spans | None = None,
        given_plurals: bool = False,
        leave_out: LeaveOut | None = None,
    ) -> Self:
        resolver = self.fork()
        resolver._instructions = replace(
            self._instructions.for_corpus(corpus, scheme, spans),
            given_plurals=given_plurals,
            leave_out=leave_out,
        )
        resolver._failures = deque(maxlen=_WATCHED_TURNS)
        return resolver

    def reset(self) -> None:
        self._transcript = Transcript()
        self._message_count = self._surplus = 0

    def restore_turn(
        self, turn: Utterance, mentions: list[PredictedMention]
    ) -> list[PredictedMention]:
        if turn.tokens:
            self._transcript.add(turn, mentions)
        return mentions

    def get_state(self) -> Any:
        """The dialogue so far, so that a saved conversation need not be asked about again."""
        return msgspec.json.decode(msgspec.json.encode(self._transcript))

    def set_state(self, state: Any) -> None:
        try:
            self._transcript = msgspec.convert(state, Transcript)
        except msgspec.ValidationError as error:
            raise CorefbenchError(f"this is not a saved dialogue of llm: {error}.") from None

    def step(self, turn: Utterance) -> list[PredictedMention]:
        if not turn.tokens:
            return []
        if turn.mentions == []:
            self._transcript.add(turn, [])
            return []
        system = self._instructions.message(given=turn.mentions is not None)
        parameters, room = self._fitted(system, turn)
        note = ""
        for _ in range(2):
            reply = self._ask(parameters, self._transcript.messages(system, turn, room, note))
            try:
                mentions = _read(reply, turn)
            except Unreadable as error:
                fault = str(error)
            else:
                self._failures.append(False)
                self._transcript.add(turn, mentions)
                return mentions
            # At temperature 0 the same request would get the same reply.
            note = f"Your last reply {fault}. Copy this text, with its mentions marked."
            if reply.ran_out_thinking(parameters.get("max_tokens", 0)):
                # The server's context may have been full, so show half as much of the dialogue.
                room = (room + tokens_of(system, turn.text)) // 2
        if not reply.is_withheld:  # Or else the filter would stop each later request too.
            self._transcript.add(turn, [])
        self._count_failure(f"asked twice, the model gave a reply that {fault}", reply)
        return []

    def _fitted(self, system: str, turn: Utterance) -> tuple[dict[str, Any], int]:
        """Return the parameters of a request, and the tokens that are left for its messages."""
        longest = min(_ROOM_FOR_MARKS + len(turn.text), self._context // 2)
        parameters = {"max_tokens": longest, **self._parameters}
        parameters = {name: value for name, value in parameters.items() if value is not None}
        room = self._context - max(parameters.get(name, 0) for name in REPLY_LIMITS)
        if (size := tokens_of(system, turn.text)) > room:
            raise CorefbenchError(
                f"the instructions and this turn take about {size:,} tokens, and the option "
                f"context={self._context} leaves them {room:,} beside the reply."
            )
        return parameters, room

    def _ask(self, parameters: Mapping[str, Any], messages: Sequence[Message]) -> Reply:
        """Ollama cuts a long prompt in silence, and only its count of tokens shows it.

        A word is at least a token, so while a dialogue grows, the surplus of tokens cannot fall.
        """
        if len(messages) <= self._message_count:
            self._surplus = 0
        self._message_count = len(messages)
        reply, tokens = self._server.reply({**parameters, "messages": messages}, self.usage)
        if tokens < _SHORTEST_PROMPT:
            return reply
        words = sum(len(word) > 2 for message in messages for word in message["content"].split())
        self._surplus = max(self._surplus, tokens - words)
        if tokens - words < self._surplus - _TEMPLATE_TOKENS:
            if self._server.cache:  # Some servers cut to half of their context, others to all.
                self._server.cache.forget(longer_than=0.8 * tokens)
            raise CorefbenchError(
                f"{self._server.url} cut the prompt: it read only {tokens:,} tokens. Give it a "
                f"context of {self._context} (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower the "
                "option context to the one that it has."
            )
        return reply

    def _count_failure(self, fault: str, reply: Reply) -> None:
        self._failures.append(True)
        latest = self._failures.copy()
        fault = f"{fault}: {excerpt(reply.text, 100)}."
        if reply.is_cut_off:
            fault += (
                " Give the server a larger context, or raise the options context and max_tokens."
            )
        if sum(latest) >= max(_FEWEST_FAILURES, NEARLY_ALL * len(latest)):
            raise InvalidAnswer(
                f"{sum(latest)} of the last {len(latest)} turns got no answer. Here, {fault}"
            )
        self.usage["invalid_answers"] += 1
        if self._first_warning.acquire(blocking=False):
            warn(f"{fault} Such turns get no mentions, and are counted as invalid answers.")


def _read(reply: Reply, turn: Utterance) -> list[PredictedMention]:
    if reply.is_withheld:
        raise Unreadable("is withheld by a filter")
    if reply.is_cut_off:
        raise Unreadable("is cut off at max_tokens")
    if not reply.text.strip():
        raise Unreadable("is empty")
    return read_reply(reply.text, turn)
