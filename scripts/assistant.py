"""Training dialogues of a user and an assistant, drawn from model-written, model-labelled tasks.

A task in assistant-tasks.txt is a paragraph with a turn a line:

    U: {Call/Text} $P about [the $event|e].
    A: $P.he is busy. Should I move [it|e]?

`{a/b}` is a choice. `$event` is an item of a word list, the same throughout the task, and `$event2`
is another. `[text|entity]` is a mention, and `[text]` one that never recurs. `$P` and `$Q` are
people whom the user knows, and `$Singer` (the entity `B`) is a public figure. "I" and "you" are
labelled by who speaks.
"""

import random
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from corefbench.baselines.stream.augmentation import word_lists
from corefbench.formats import markup
from corefbench.language.pronouns import pronoun_of
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import Dialogue, Mention, Turn, span_text

_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"\$([A-Za-z_]+)(\d?)(?:\.(he|him|his|s|last)\b)?")
_MENTION_END = re.compile(r"(\|\w+)?\]")
_SENTENCE_START = re.compile(r"(?:^|[.?!] )\[*[a-z]")
_PRONOUNS = {
    "male": {"he": "he", "him": "him", "his": "his"},
    "female": {"he": "she", "him": "her", "his": "her"},
}
_ROLES = [("user", "assistant"), ("User", "Bot"), ("human", "gpt"), ("customer", "agent")]
_ROLES += [("user", "system"), ("me", "AI")]


class _Task:
    """Fills the slots of one task."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._values: dict[str, str] = {}
        self._sexes = {person: rng.choice(list(_PRONOUNS)) for person in "PQB"}

    def fill(self, line: str, *, by_user: bool) -> str:
        while choice := _CHOICE.search(line):
            line = line.replace(choice[0], self._rng.choice(choice[1].split("/")), 1)
        line = _SLOT.sub(lambda slot: self._slot(slot[1], slot[2], slot[3], by_user), line)
        return _SENTENCE_START.sub(lambda start: start[0].upper(), " ".join(line.split()))

    def _slot(self, name: str, number: str, form: str | None, by_user: bool) -> str:
        if form == "last":
            return self._slot("Singer", "", None, by_user).split()[-1]
        if form and form != "s":
            return f"[{_PRONOUNS[self._sexes[name]][form]}|{name}]"
        while name + number not in self._values:
            if (drawn := self._draw(name)) not in self._values.values():
                self._values[name + number] = drawn
        value = self._values[name + number]
        if name not in self._sexes:
            return value
        if value.islower():
            value = f"{'my' if by_user else 'your'} {value}"
        return f"[{value}{chr(39) + 's' if form else ''}|{name}]"

    def _draw(self, name: str) -> str:
        def one(kind: str) -> str:
            return self._rng.choice(word_lists()[kind])

        sex = self._sexes.get(name, self._sexes["B"])
        full_name = f"{one(sex)} {one('surname')}"
        forms = {
            "Singer": [full_name],
            "song": [f"{one('adjective')} {one('noun')}", one("phrase"), one("noun")],
            "band": [f"the {one('adjective')} {one('plural')}", f"{one('noun')} {one('plural')}"],
        } | dict.fromkeys("PQ", (one(sex), one(sex), one(sex), full_name, one(f"{sex}_relation")))
        return self._rng.choice(forms[name]) if name in forms else one(name)


def assistant_dialogues(total: int, *, people_only: bool, seed: int = 0) -> Iterator[Dialogue]:
    """Draw dialogues of one or two tasks, labelled in the scheme `all` or `people`."""
    text = Path(__file__).with_name("assistant-tasks.txt").read_text(encoding="utf-8")
    tasks = [paragraph.splitlines() for paragraph in text.split("\n\n")[1:]]
    rng = random.Random(f"{seed} {people_only}")
    for name in map(str, range(total)):
        user, assistant = rng.choice(_ROLES)
        if rng.random() < 0.2:
            user = rng.choice(word_lists()[rng.choice(list(_PRONOUNS))])
        turns: list[Turn] = []
        for number, lines in enumerate(rng.sample(tasks, rng.choice([1, 1, 2]))):
            task = _Task(rng)
            for line in lines[: rng.randint(len(lines) - 1, len(lines) + 1)]:
                by_user = line.startswith("U")
                pair = (user, assistant) if by_user else (assistant, user)
                marked_up = task.fill(line[3:], by_user=by_user)
                turns.append(_turn(marked_up, pair, name, len(turns), str(number), people_only))
        yield Dialogue("assistant", name, turns)


def _turn(
    marked_up: str, pair: tuple[str, str], dialogue: str, number: int, task: str, people_only: bool
) -> Turn:
    """`pair` has the speaker and the hearer."""
    singletons = (f"|{number}.{index}]" for index in count())
    text, labelled = markup.parse(
        _MENTION_END.sub(lambda end: end[0] if end[1] else next(singletons), marked_up)
    )
    said = make_utterance(text, pair[:1], turn=number)
    spans: dict[tuple[int, int], str] = {}
    for first, stop, (entity,) in labelled.values():
        start, end = said.token_span(first, stop)
        if people_only:
            # That scheme marks "mom" and not "my mom's".
            end -= said.tokens[end - 1] == "'s"
            start += end - start > 1 and said.tokens[start].lower() in ("my", "your", "the")
        if entity.isupper() or not people_only:
            spans[start, end] = f"{entity} {task}"
    for at, token in enumerate(said.tokens):
        if (pronoun := pronoun_of([token])) and pronoun.person < 3 and pronoun.number != "plural":
            spans[at, at + 1] = pair[pronoun.person - 1]
    mentions = [
        Mention(start, end, span_text(text, said.token_offsets, start, end), [entity])
        for (start, end), entity in sorted(spans.items())
    ]
    return Turn(
        corpus="assistant",
        dialogue_id=dialogue,
        turn=number,
        source_id=str(number),
        domain="assistant",
        speakers=said.speakers,
        text=text,
        tokens=said.tokens,
        token_offsets=said.token_offsets,
        sentence_starts=said.sentence_starts,
        mentions=mentions,
    )
