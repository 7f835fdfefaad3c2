"""Puts names in the place of English third-person pronouns."""

import re
from collections.abc import Mapping

from corefbench.conversation.names import DETERMINERS
from corefbench.conversation.prose import in_prose
from corefbench.language.pronouns import PRONOUNS
from corefbench.schema import Span, Utterance

_POSSESSIVES = ("his", "hers", "its", "their", "theirs")
_SPELLED_OUT = {"'re": " are", "'ve": " have", "'ll": " will", "'s": " is"}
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
_TAKES_TWO = re.compile(
    r"(?:g[ia]v|sen[dt]|tell|told|show|buy|bought|bring|brought|get|got|offer|hand|len[dt]|pa[yi]|"
    r"ow[ei]|teach|taught|ask|wish|text|e?mail|leav|left|let|ma[kd]|help|see|saw|hear|watch)"
    r"(?:e|es|s|ed|d|en|n|t?ting|ing)?"
)
"""After these verbs, "her flowers" may be two objects, and "her work" an object and a verb."""
_AFTER_IS = re.compile(r"an?|the|my|your|in|on|at|for|from|about|too|very|so|here|\d.*|\w\w+ing")


def rewrite(turn: Utterance, phrases: Mapping[Span, str | None]) -> str:
    """`phrases` has each mention of the turn, with what may be said in its place."""
    named = [
        start for (start, end), phrase in sorted(phrases.items()) if phrase and end == start + 1
    ]
    starts = {start for start, end in phrases if end > start + 1}
    pieces, done = [], 0
    for at in in_prose(turn, [at for at in named if is_replaceable(turn.tokens[at])]):
        is_owner = at in starts or ((at + 1, at + 2) not in phrases and _possesses(turn, at))
        if replacement := _replacement(turn, at, phrases[at, at + 1] or "", is_owner=is_owner):
            pieces += [turn.text[done : turn.token_offsets[at][0]], replacement[0]]
            done = turn.token_offsets[replacement[1]][1]
    return "".join([*pieces, turn.text[done:]])


def is_replaceable(token: str) -> bool:
    """A reflexive stays: "Mia hurt Mia" would say less."""
    word = token.lower()
    return word in PRONOUNS and PRONOUNS[word].person == 3 and "sel" not in word


def _replacement(
    turn: Utterance, at: int, phrase: str, *, is_owner: bool
) -> tuple[str, int] | None:
    """Return the new words and the last token that they replace, unless the grammar is unclear."""
    word = turn.tokens[at].lower()
    following = [token.lower().replace("\u2019", "'") for token in turn.tokens[at + 1 : at + 3]]
    clitic = "".join(following[:1])
    phrase = phrase[0].upper() + phrase[1:] if turn.tokens[at][0].isupper() else phrase
    if word == "her" and is_owner and at and _TAKES_TWO.fullmatch(turn.tokens[at - 1].lower()):
        return None
    if word in _POSSESSIVES or (word == "her" and is_owner):
        return phrase + ("'" if word.startswith("their") and phrase.endswith("s") else "'s"), at
    # Either may be short for a form of "have".
    if clitic == "'d" or (clitic == "'s" and not _AFTER_IS.fullmatch("".join(following[1:]))):
        return None
    return (phrase + _SPELLED_OUT[clitic], at + 1) if clitic in _SPELLED_OUT else (phrase, at)


def _possesses(turn: Utterance, index: int) -> bool:
    """Tell "her keys" from "call her later"."""
    following = [token.lower() for token in turn.tokens[index + 1 : index + 3]]
    if not following or not following[0][0].isalnum():
        return False
    return not (following[0] in _NEVER_POSSESSED or _ADVERBIAL.match(" ".join(following)))
