"""A whole resolver: "I" is the speaker, and "you" is whoever spoke before.

corefbench run examples/speakers.py:Speakers --corpus sample
"""

from collections.abc import Iterator

from corefbench import PredictedMention, Utterance


class Speakers:
    def reset(self) -> None:
        self.speaker = self.addressee = "nobody"

    def step(self, turn: Utterance) -> Iterator[PredictedMention]:
        speaker = " and ".join(turn.speakers)
        if speaker != self.speaker:
            self.speaker, self.addressee = speaker, self.speaker
        for index, token in enumerate(turn.tokens):
            if token.lower() in {"i", "me", "my"}:
                yield PredictedMention(start=index, end=index + 1, entity=self.speaker)
            elif token.lower() in {"you", "your"}:
                yield PredictedMention(start=index, end=index + 1, entity=self.addressee)
