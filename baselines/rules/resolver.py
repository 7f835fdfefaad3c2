"""Links mentions by who speaks, who is spoken to, names, agreement and recency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from corefbench.baselines.rules import lexicon
from corefbench.baselines.rules.plurals import Participants, plural_person
from corefbench.baselines.rules.spans import find_spans, is_vocative
from corefbench.baselines.turns import composed
from corefbench.language.pronouns import Pronoun, pronoun_of
from corefbench.schema import PredictedMention, Span, Utterance
from corefbench.systems.options import converted

_SHORTEST_NICKNAME = 3
_RECENT = 2
"""Among so many latest entities, one of known gender wins over a later one of unknown gender."""
_MEMORY = 200
"""How many entities stay candidates for a pronoun or a noun."""


@dataclass(eq=False)
class _Entity:
    number: int
    is_person: bool = True
    gender: str | None = None
    noun: str | None = None
    has_spoken: bool = False


class RuleResolver:
    """Finds mentions of single people. Given gold mentions, it links things and groups too.

    With `plurals`, it also says who "we", "you two" and "they" are, where it can.
    """

    language = "en"

    def __init__(self, plurals: bool | str = False) -> None:
        self._plurals: bool = converted("plurals", plurals, bool)
        self.reset()

    def fork(self) -> Self:
        return type(self)(self._plurals)

    def reset(self) -> None:
        self._count = 0
        self._speakers: dict[str, _Entity] = {}
        self._names: dict[str, _Entity] = {}
        self._speakers_names: list[str] = []
        self._groups: dict[_Entity, _Entity] = {}
        self._talked_about: list[_Entity] = []
        self._speaker = self._addressee = self._new()
        self._awaited: _Entity | None = None
        self._participants = Participants()
        self._saved: dict[tuple[int, int, int], str] = {}
        """The saved entity of each restored mention, by its turn and span."""
        self._restored: dict[str, _Entity] = {}

    def restore_turn(
        self, turn: Utterance, mentions: Sequence[PredictedMention]
    ) -> list[PredictedMention]:
        singular = (m for m in mentions if not m.is_plural)
        self._saved = {(turn.turn, m.start, m.end): str(m.entity) for m in singular}
        return self.step(turn.with_spans(mentions))

    def step(self, turn: Utterance) -> list[PredictedMention]:
        turn = composed(turn)
        self._take_floor(" & ".join(turn.speakers))
        if turn.mentions is None:
            spans = list(find_spans(turn, lambda word: self._by_name(word) is not None))
        else:
            spans = [(mention.start, mention.end) for mention in turn.mentions]
        for start, end in spans:
            called = (
                self._by_name(turn.tokens[start].lower()) if is_vocative(turn, start, end) else None
            )
            if called and called.has_spoken and called is not self._speaker:
                self._addressee = called
                break
        if self._plurals:
            return [*self._with_plurals(turn, spans)]
        return [
            PredictedMention(start, end, self._resolve(turn, start, end).number)
            for start, end in spans
        ]

    def _with_plurals(self, turn: Utterance, spans: list[Span]) -> Iterator[PredictedMention]:
        words = [token.lower() for token in turn.tokens]
        plurals = {(i, i + 1) for i in range(len(words)) if plural_person(words, i)}
        is_given = turn.mentions is not None
        ending_at: dict[int, int] = {}
        self._participants.add_speaker(self._speaker.number)
        for start, end in spans if is_given else sorted({*spans, *plurals}):
            is_pronoun = lexicon.GROUP_WORDS.issuperset(words[start + 1 : end])
            group = self._participants.referents(words, start, self._addressee.number)
            if is_pronoun and len(group) > 1:
                yield PredictedMention(start, end, entities=group)
            elif is_given or (start, end) not in plurals:
                ending_at[end] = entity = self._resolve(turn, start, end).number
                if start - 1 in ending_at and words[start - 1] == "and":
                    self._participants.join(ending_at[start - 1], entity)
                yield PredictedMention(start, end, entity)

    def _new(self, *, is_person: bool = True) -> _Entity:
        self._count += 1
        return _Entity(self._count, is_person)

    def _take_floor(self, name: str) -> None:
        words = [
            word for word in name.lower().replace("_", " ").split() if word not in lexicon.TITLES
        ] or [""]
        if name not in self._speakers:
            known = self._by_name(words[0])
            if known is None or known.has_spoken:
                known = self._awaited or self._new()
            self._speakers[name] = known
            self._names.setdefault(words[0], known)
            self._awaited = None
            known.has_spoken = True
            self._speakers_names = [n for n, entity in self._names.items() if entity.has_spoken]
        speaker = self._speakers[name]
        if len(self._speakers) == 1 and self._awaited is None:
            # Whoever the first speaker calls "you" is likely the next to speak.
            self._addressee = self._awaited = self._new()
        elif speaker is not self._speaker:
            self._addressee = self._speaker
        self._speaker = speaker

    def _by_name(self, word: str) -> _Entity | None:
        if word in self._names or len(word) < _SHORTEST_NICKNAME:
            return self._names.get(word)
        stem = word.removesuffix("s") if len(word) > _SHORTEST_NICKNAME else word
        return next((self._names[n] for n in self._speakers_names if n.startswith(stem)), None)

    def _resolve(self, turn: Utterance, start: int, end: int) -> _Entity:
        talked_about, guess = self._talked_about, self._guess(turn, start, end)
        if (saved := self._saved.get((turn.turn, start, end))) is None:
            return guess
        if saved not in self._restored:
            is_taken = guess in self._restored.values()
            self._restored[saved] = self._new(is_person=guess.is_person) if is_taken else guess
        if (entity := self._restored[saved]) is not guess:
            entity.gender = entity.gender or guess.gender
            if (name := turn.tokens[start].lower()) in self._names:
                self._names[name] = entity
            if guess is self._speaker and guess not in self._restored.values():
                self._speaker = self._speakers[" & ".join(turn.speakers)] = entity
                entity.has_spoken = True
            self._talked_about = talked_about
            self._remember(entity)
        return entity

    def _guess(self, turn: Utterance, start: int, end: int) -> _Entity:
        tokens = turn.tokens[start:end]
        head = tokens[-1].lower()
        if pronoun := pronoun_of(tokens):
            return self._by_pronoun(pronoun)
        vocative = is_vocative(turn, start, end)
        if vocative and head in lexicon.TERMS_OF_ADDRESS:
            return self._addressee
        if tokens[0].istitle() and tokens[-1].istitle() and head not in lexicon.PERSON_NOUNS:
            entity = self._named(turn, start, end)
        else:
            entity = self._by_noun(turn, start, end)
        return entity if vocative and entity is self._addressee else self._remember(entity)

    def _named(self, turn: Utterance, start: int, end: int) -> _Entity:
        first = turn.tokens[start].lower()
        entity = self._by_name(first) or self._names.setdefault(first, self._new())
        if start:
            entity.gender = entity.gender or lexicon.gender_of(turn.tokens[start - 1].lower())
        return entity

    def _by_noun(self, turn: Utterance, start: int, end: int) -> _Entity:
        head = turn.tokens[end - 1].lower()
        before = {token.lower() for token in turn.tokens[max(start - 2, 0) : end - 1]}
        if before & lexicon.DEFINITE:
            for entity in reversed(self._talked_about):
                if entity.noun == head:
                    return entity
        entity = self._new(is_person=head in lexicon.PERSON_NOUNS)
        entity.noun, entity.gender = head, lexicon.gender_of(head)
        return entity

    def _by_pronoun(self, pronoun: Pronoun) -> _Entity:
        if pronoun.person == 2:
            return self._addressee
        if pronoun.person == 1 and pronoun.number == "singular":
            return self._speaker
        if pronoun.person == 1:
            return self._groups.setdefault(self._speaker, self._new())
        is_person = pronoun.gender in ("male", "female")
        recent = self._talked_about[::-1]
        agreeing = [entity for entity in recent[:_RECENT] if entity.gender == pronoun.gender]
        for entity in agreeing + recent:
            present = entity is self._speaker or entity is self._addressee
            if (
                not present
                and entity.is_person == is_person
                and entity.gender in (None, pronoun.gender)
            ):
                break
        else:
            entity = self._new(is_person=is_person)
        entity.gender = pronoun.gender
        return self._remember(entity)

    def _remember(self, entity: _Entity) -> _Entity:
        others = [other for other in self._talked_about[-_MEMORY:] if other is not entity]
        self._talked_about = [*others, entity]
        return entity
