"""What precedes a mention, as numbers.

Only tokens, speakers and the mentions of people are used, since a live dialogue has no more.
"""

from typing import NamedTuple

from corefbench.language.pronouns import pronoun_of
from corefbench.tasks.reg.items import (
    PERSON,
    ContextTurn,
    RegContext,
    is_participant,
    is_third_person_pronoun,
)

_WORD_CLASSES = (
    ". ! ? ...",
    ", : ; -",
    "by",
    "to",
    "with",
    "for",
    "of from about on at in like featuring",
    "and or but &",
    "the a an this my your our his her their some another",
    "is was are were 's be",
    "do does did has have had will would can could should",
    "that if when because so what who where how why",
    "i you me we",
    "call text message tell remind ask email give send let meet pick take wish",
    "play playing plays played hear find found add added mean meant",
    "yes no ok okay sure yeah",
)
_CLASS_OF = {word: n for n, words in enumerate(_WORD_CLASSES, 3) for word in words.split()}
NO_WORD, OTHER_WORD, CAPITALISED_WORD = range(3)


class _Seen(NamedTuple):
    turn: ContextTurn
    start: int
    end: int
    entity: int

    @property
    def is_pronoun(self) -> bool:
        return is_third_person_pronoun(self.turn.tokens[self.start : self.end])


def paper_features(context: RegContext) -> dict[str, float]:
    """Table 1 of Martin et al. (2020). Its entities are people other than "I" and "you"."""
    people, now = _people(context), context.turns[-1].turn
    own = [mention for mention in people if mention.entity == context.entity]
    return {
        "is_last_mentioned_entity": people[-1].entity == context.entity,
        "turns_since_mention": now - own[-1].turn.turn,
        "entities_in_thread": len({mention.entity for mention in people}),
        "beginning_of_thread": now,
        "cluster_size": len(own),
        "pronoun_used_before": any(mention.is_pronoun for mention in own),
    }


def plus_features(context: RegContext) -> dict[str, float]:
    """What `reg-plus` adds. Those that end in `_class` are categories."""
    people, turn = _people(context), context.turns[-1]
    own = [mention for mention in people if mention.entity == context.entity]
    last, length = own[-1], len(turn.tokens)
    by_speaker = [mention for mention in own if mention.turn.speakers == turn.speakers]
    since = context.turns[last.turn.turn :]
    heard = context.turns[-2].tokens if len(context.turns) > 1 else []
    heard_words = {token.lower() for token in heard}
    pronouns = (pronoun_of([token]) for earlier in context.turns for token in earlier.tokens)
    return {
        "previous_word_class": word_class(turn, length - 1),
        "second_previous_word_class": word_class(turn, length - 2),
        "first_word_class": word_class(turn, 0),
        "before_last_mention_class": word_class(last.turn, last.start - 1),
        "after_last_mention_class": word_class(last.turn, last.end),
        "tokens_into_turn": length,
        "tokens_since_mention": sum(len(later.tokens) for later in since) - last.end,
        "by_system": turn.speakers == ["system"],
        "same_speaker_as_last_mention": last.turn.speakers == turn.speakers,
        "speaker_has_named": any(not mention.is_pronoun for mention in by_speaker),
        "speaker_has_used_pronoun": any(mention.is_pronoun for mention in by_speaker),
        "last_mention_is_pronoun": last.is_pronoun,
        "last_mention_is_capitalised": last.turn.tokens[last.start][:1].isupper(),
        "last_mention_length": last.end - last.start,
        "last_mention_start": last.start,
        "tokens_after_last_mention": len(last.turn.tokens) - last.end,
        "introduced_by_speaker": own[0].turn.speakers == turn.speakers,
        "first_mention_length": own[0].end - own[0].start,
        "first_mention_turn": own[0].turn.turn,
        "pronouns_so_far": sum(pronoun is not None and pronoun.person == 3 for pronoun in pronouns),
        "previous_turn_length": len(heard),
        "rivals_since_mention": len({m.entity for m in people[people.index(last) + 1 :]}),
        "rivals_in_turn_of_mention": len({m.entity for m in people if m.turn is last.turn}) - 1,
        "follows_question": heard[-1:] == ["?"],
        "echoed_before_name": max((_echo(turn, m) for m in own if not m.is_pronoun), default=0),
        "echoed_before_pronoun": max((_echo(turn, m) for m in own if m.is_pronoun), default=0),
        "echoed_share": sum(token.lower() in heard_words for token in turn.tokens) / max(length, 1),
    }


def word_features(context: RegContext) -> frozenset[str]:
    """The words near the mention, each as `kind=word`. `reg-plus` uses the frequent ones."""
    turn = context.turns[-1]
    last = [mention for mention in _people(context) if mention.entity == context.entity][-1]
    second, previous = ["", "", *turn.tokens][-2:]
    kinds = {
        "previous_word": [previous],
        "previous_word_and_speaker": [f"{previous} {speaker}" for speaker in turn.speakers],
        "second_previous_word": [second],
        "previous_two_words": [f"{second} {previous}"],
        "words_of_turn": turn.tokens,
        "words_of_previous_turn": context.turns[-2].tokens if len(context.turns) > 1 else [],
        "words_of_last_mention": last.turn.tokens[last.start : last.end],
    }
    return frozenset(f"{kind}={word.lower()}" for kind, words in kinds.items() for word in words)


def word_class(turn: ContextTurn, index: int) -> int:
    if not 0 <= index < len(turn.tokens):
        return NO_WORD
    word = turn.tokens[index]
    other = CAPITALISED_WORD if index and word[:1].isupper() else OTHER_WORD
    return _CLASS_OF.get(word.lower(), other)


def _people(context: RegContext) -> list[_Seen]:
    """The mentions of the entity that is meant, and of other people but "I" and "you"."""
    mentions = [(turn, mention) for turn in context.turns for mention in turn.mentions]
    people = {context.entity} | {
        m.entity
        for turn, m in mentions
        if PERSON in m.entity_types and not is_participant(turn.tokens[m.start : m.end])
    }
    return [_Seen(turn, m.start, m.end, m.entity) for turn, m in mentions if m.entity in people]


def _echo(turn: ContextTurn, mention: _Seen) -> int:
    """How many of the last words are those that came before `mention`, as in a confirmation."""
    pairs = zip(reversed(turn.tokens), reversed(mention.turn.tokens[: mention.start]), strict=False)
    return [*(one.lower() == other.lower() for one, other in pairs), False].index(False)
