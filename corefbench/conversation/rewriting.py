"""Puts names in the place of English third-person pronouns."""

import re
from collections.abc import Mapping

from corefbench.conversation.names import DETERMINERS
from corefbench.language.pronouns import PRONOUNS
from corefbench.schema import Span, Utterance

_POSSESSIVES = ("his", "hers", "its", "their", "theirs")
_SPELLED_OUT = {"'re": " are", "'ve": " have"}
_AFTER_AN_OBJECT = """
    about above across after again against along alone already also anyway anything anywhere
    around as at away back because before behind below between but by down during either enough
    ever every everything everywhere for from here how if in inside instead into later like more
    much near never no nor not nothing now of off on once onto or and out outside over please
    since so something sometime somewhere soon than then there though through till to today
    together tomorrow tonight too twice under unless until up upon very via what when where
    whether which while who why with within without yesterday yet any all asap ok okay thanks
    is was are were am be been do does did has have had can could will would should may might
    go know come see get say take make feel think leave stay speak cry laugh wait decide
    earlier safely happy sad hello hi monday tuesday wednesday thursday friday saturday sunday
"""
_NEVER_POSSESSED = DETERMINERS | {*PRONOUNS, *_AFTER_AN_OBJECT.split()}
_ADVERBIAL = re.compile(
    r"(?:last|next) (?:night|week|weekend|month|year|time|\w+day)\b|right (?:now|away|back)|"
    r"(?:first|home|next|well)(?: \W|$)|\w+(?:al|nt|te|ous|ful|ing|ed|ct|ab|ck|ft)ly\b"
)


def rewrite(turn: Utterance, names: Mapping[Span, str | None]) -> str:
    """`names` has each mention of the turn. A reflexive stays: "Mia hurt Mia" would say less."""
    pieces, done = [], 0
    phrase_starts = {start for start, end in names if end > start + 1}
    for (start, end), name in sorted(names.items()):
        word = turn.tokens[start].lower()
        is_pronoun = end == start + 1 and word in PRONOUNS and PRONOUNS[word].person == 3
        if not (name and is_pronoun) or "sel" in word:
            continue
        first, stop = turn.token_offsets[start]
        clitic = "".join(turn.tokens[end : end + 1]).lower().replace("\u2019", "'")
        name = _in_case_of(turn.tokens[start], name)
        if word in _POSSESSIVES or (
            word == "her" and (start in phrase_starts or _possesses(turn, start, names))
        ):
            name += "'" if word.startswith("their") and name.endswith("s") else "'s"
        elif clitic in _SPELLED_OUT:
            name, stop = name + _SPELLED_OUT[clitic], turn.token_offsets[end][1]
        pieces += [turn.text[done:first], name]
        done = stop
    return "".join([*pieces, turn.text[done:]])


def _in_case_of(pronoun: str, name: str) -> str:
    if pronoun[0].isupper():
        return name[0].upper() + name[1:]
    first, _, rest = name.partition(" ")
    return f"{first.lower()} {rest}" if first.lower() in DETERMINERS and rest.islower() else name


def _possesses(turn: Utterance, index: int, mentions: Mapping[Span, object]) -> bool:
    """Tell "her keys" from "call her later". "Gave her flowers" is taken for the first."""
    following = [token.lower() for token in turn.tokens[index + 1 : index + 3]]
    if not following or not following[0][0].isalnum() or (index + 1, index + 2) in mentions:
        return False
    return not (following[0] in _NEVER_POSSESSED or _ADVERBIAL.match(" ".join(following)))
