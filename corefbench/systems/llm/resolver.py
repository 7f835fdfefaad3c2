"""Asks the model about each turn, and once more if its reply cannot be read."""

import threading
from collections import Counter
from collections.abc import Mapping
from copy import copy
from typing import Any, Self

import msgspec

from corefbench.errors import CorefbenchError, excerpt, warn
from corefbench.schema import PredictedMention, Scheme, Spans, Utterance
from corefbench.systems.llm.instructions import TURNS_OF_AN_EXAMPLE, Instructions
from corefbench.systems.llm.replies import Unreadable, read_reply
from corefbench.systems.llm.server import FILTERED, Server
from corefbench.systems.llm.transcript import Transcript, tokens_of

REPLY_LIMITS = ("max_tokens", "max_completion_tokens")
_COUNTS = ("requests", "prompt_tokens", "completion_tokens", "invalid_answers")
_ROOM_FOR_MARKS = 128
"""A reply may take so many tokens, and one for each character of its turn."""
_UNFINISHED = {"length": "is cut off at max_tokens", FILTERED: "is withheld by a filter"}


class LLMResolver:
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
        self._first_warning = threading.Semaphore()  # One for all forks.
        self._begin()

    def _begin(self) -> Self:
        self.usage = Counter(dict.fromkeys(_COUNTS, 0))
        self.reset()
        return self

    def fork(self) -> Self:
        return copy(self)._begin()

    def for_corpus(self, corpus: str, scheme: Scheme | None, *, spans: Spans | None = None) -> Self:
        resolver = self.fork()
        resolver._instructions = self._instructions.for_corpus(corpus, scheme, spans)
        return resolver

    def reset(self) -> None:
        self._transcript = Transcript()
        self._opening: list[Utterance] = []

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
        self._notice_example(turn)
        if not turn.tokens:
            return []
        mentions = [] if turn.mentions == [] else self._ask(turn)
        self._transcript.add(turn, mentions)
        return mentions

    def _notice_example(self, turn: Utterance) -> None:
        if len(self._opening) == TURNS_OF_AN_EXAMPLE:
            return
        self._opening.append(turn)
        if example := self._instructions.example_of(self._opening):
            warn(
                f"a dialogue begins as the example {excerpt(example.dialogue_id)} of "
                f"{example.corpus} does, so the model is shown its answers, and a score is too "
                "high. Take the examples from other data, with the option examples_from."
            )

    def _ask(self, turn: Utterance) -> list[PredictedMention]:
        system = self._instructions.message(given=turn.mentions is not None)
        longest = min(_ROOM_FOR_MARKS + len(turn.text), self._context // 2)
        parameters = {"max_tokens": longest, **self._parameters}
        parameters = {name: value for name, value in parameters.items() if value is not None}
        room = self._context - max(parameters.get(name, 0) for name in REPLY_LIMITS)
        if (size := tokens_of(system, turn.text)) > room:
            raise CorefbenchError(
                f"the instructions and this turn take about {size:,} tokens, and the option "
                f"context={self._context} leaves them {room:,} beside the reply."
            )
        note = ""
        for _ in range(2):
            messages = self._transcript.messages(system, turn, room, note)
            reply = self._server.reply({**parameters, "messages": messages}, self.usage)
            try:
                if reply.finish_reason in _UNFINISHED:
                    raise Unreadable(_UNFINISHED[reply.finish_reason])
                return read_reply(reply.text, turn)
            except Unreadable as error:
                fault = str(error)
            # At temperature 0 the same request would get the same reply.
            note = f"Your last reply {fault}. Copy this text, with its mentions marked."
        self.usage["invalid_answers"] += 1
        if self._first_warning.acquire(blocking=False):
            warn(
                f"asked twice, the model gave a reply that {fault}: {excerpt(reply.text, 100)}. "
                "Such turns get no mentions, and are counted as invalid answers."
            )
        return []
