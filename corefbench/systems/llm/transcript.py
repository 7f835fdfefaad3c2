"""The dialogue so far, as chat messages that fit the model's context."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from corefbench.language.pronouns import pronoun_of
from corefbench.schema import PredictedMention, Utterance, span_text
from corefbench.systems.llm.markup import UNKNOWN, as_data, write_marks

Message = dict[str, str]

_BYTES_PER_TOKEN = 2.5
"""The server's tokenizer is unknown, and JSON and marks take more tokens than prose."""
_TOKENS_AROUND_A_MESSAGE = 5
_TOKENS_OF_A_NOTE = 50
_DESCRIPTIONS = 3
_LONGEST_DESCRIPTION = 60


class Transcript(Struct, forbid_unknown_fields=True):
    """Each request repeats the last and adds to it, so that a server's prefix cache applies.

    Earlier replies stand in it as they were understood, never in the model's own words.
    """

    exchanges: list[tuple[str, str]] = []
    next_number: int = 1
    entities: dict[str, list[str]] = {}
    """What each was called. The one that was mentioned last comes last."""
    listed: dict[str, list[str]] = {}
    """The entities as they stood when turns were last dropped."""

    def add(self, turn: Utterance, mentions: Sequence[PredictedMention]) -> tuple[str, str]:
        self.exchanges.append(
            (self._question(turn), _json({"marked": write_marks(turn, mentions)}))
        )
        for mention in mentions:
            for label in mention.referents:
                self.entities[str(label)] = called = self.entities.pop(str(label), [])
                description = _description(turn, mention)
                if description not in called and not (called and mention.is_plural):
                    called.append(description)
                    del called[1 : 1 - _DESCRIPTIONS]  # The first, and the latest others.
                if isinstance(label, int):
                    self.next_number = max(self.next_number, label + 1)
        return self.exchanges[-1]

    def messages(self, system: str, turn: Utterance, room: int, note: str = "") -> list[Message]:
        """Ask about `turn`, in about `room` tokens. Only the turn itself is never cut."""
        question = self._question(turn)
        self._fit(room - tokens_of(system, question) - _TOKENS_OF_A_NOTE)
        texts = [text for exchange in self.exchanges for text in exchange]
        texts.append(_json({"note": note, **json.loads(question)}) if note else question)
        if self.listed:
            texts[0] = _json({"entities": self.listed, **json.loads(texts[0])})
        return [
            {"role": "system", "content": system},
            *(
                {"role": "assistant" if i % 2 else "user", "content": t}
                for i, t in enumerate(texts)
            ),
        ]

    def _question(self, turn: Utterance) -> str:
        given = [PredictedMention(m.start, m.end, UNKNOWN) for m in turn.mentions or ()]
        text = write_marks(turn, given)
        return _json({"speaker": _speaker(turn), "text": text, "next": self.next_number})

    def _fit(self, room: int) -> None:
        """A cut changes the beginning, so it frees much more than one turn needs."""
        sizes = [tokens_of(*exchange) for exchange in self.exchanges]
        if sum(sizes) + tokens_of(_json(self.listed)) <= room:
            return
        while sizes and sum(sizes) > room / 3:
            del sizes[0], self.exchanges[0]
        latest, size = [], 0.0
        for label, called in reversed(self.entities.items()):
            size += len(_json({label: called}).encode()) / _BYTES_PER_TOKEN
            if size > room / 3:
                break
            latest.append((label, list(called)))
        self.listed = dict(reversed(latest))


def tokens_of(*messages: str) -> int:
    """Estimate, on the high side for English."""
    size = sum(len(message.encode()) for message in messages)
    return int(size / _BYTES_PER_TOKEN) + _TOKENS_AROUND_A_MESSAGE * len(messages)


def _description(turn: Utterance, mention: PredictedMention) -> str:
    words = as_data(span_text(turn.text, turn.token_offsets, mention.start, mention.end))
    pronoun = pronoun_of(turn.tokens[mention.start : mention.end])
    if pronoun and pronoun.person != 3 and turn.speakers:
        words = f"{words.lower()}, said by {_speaker(turn)}"
    return words[:_LONGEST_DESCRIPTION]


def _speaker(turn: Utterance) -> str:
    return as_data(" & ".join(turn.speakers))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
