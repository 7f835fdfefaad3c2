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
    r"ow[ei]|teach|taught|ask|wish|text|e?mail|leav|left|let|ma[kd]|help|see|saw|hear|watch|"
    r"bak|cook|writ|wrot|find|found|keep|kept|read|sell|sold|serv|feed|fed)(?:e|es|s|ed|d|en|n|t?ting|ing)?"
)
"""After these verbs, "her flowers" may be two objects, and "her work" an object and a verb."""
_AFTER_IS = re.compile(r"an?|the|my|your|in|on|at|for|from|about|too|very|so|here|\d.*|\w\w+ing")
_OBJECT_OR_OWNER = re.compile(
    r"\d.*|two|three|four|five|one|very|will|might|better|best|more|most|\w\w+(?:ed|ly)|"
    r"(?:cry|ly|sleep|wait|work|talk|sitt|stand|go|do|be|com|say|leav|runn)ing|[*_\"\u201c`]"
)
"""After "her", these words leave it open."""
_BOUND = re.compile(
    r", (?:is|are|was|were|do|does|did|has|have|can|ca|will|wo|would)(?: n't)? # \?|"
    r"\b(?:here|there) # (?:is|are)\b|# (?:both|all)\b|\bon # own\b"
)
"""Where only a pronoun, here `#`, can stand."""


def rewrite(turn: Utterance, phrases: Mapping[Span, str | None]) -> str:
    """`phrases` has each mention of the turn, with what may be said in its place."""
    named = sorted(start for (start, end), phrase in phrases.items() if phrase and end == start + 1)
    starts = {start for start, end in phrases if end > start + 1}
    words = [token.lower().replace("\u2019", "'") for token in turn.tokens] if named else []
    pieces, done = [], 0
    for at in in_prose(turn, [at for at in named if is_replaceable(words[at])]):
        ending = _ending(words, at, at in starts, (at + 1, at + 2) in phrases)
        if ending is None:
            continue
        phrase = phrases[at, at + 1] or ""
        if turn.tokens[at].istitle() and re.match(r"[a-z]+(?: |$)", phrase):
            phrase = phrase[0].upper() + phrase[1:]
        if words[at].startswith("their") and phrase.endswith("s"):
            ending = "'"
        pieces += [turn.text[done : turn.token_offsets[at][0]], phrase, ending]
        done = turn.token_offsets[at + ending.startswith(" ")][1]
    return "".join([*pieces, turn.text[done:]])


def is_replaceable(token: str) -> bool:
    """A reflexive stays: "Mia hurt Mia" would say less."""
    word = token.lower()
    return word in PRONOUNS and PRONOUNS[word].person == 3 and "sel" not in word


def _ending(words: list[str], at: int, starts_phrase: bool, precedes_mention: bool) -> str | None:
    """Return what follows the name: nothing, 's, or a clitic spelled out. None if it is unclear."""
    before, following = words[max(at - 3, 0) : at], words[at + 1 : at + 3]
    previous, after = "".join(before[-1:]), "".join(following[:1])
    if _BOUND.search(" ".join([*before, "#", *following])):
        return None
    if words[at] in _POSSESSIVES:
        return "'s"
    if words[at] == "her":
        is_owner = starts_phrase or (after.isalnum() and previous in ("", ".", "!", "?"))
        is_adverbial = bool(_ADVERBIAL.match(" ".join(following)))
        if not is_owner and not is_adverbial and _OBJECT_OR_OWNER.fullmatch(after):
            return None
        is_object = precedes_mention or is_adverbial or after in _NEVER_POSSESSED
        if not is_owner and (is_object or not after[:1].isalnum()):
            return ""
        return None if _TAKES_TWO.fullmatch(previous) else "'s"
    # Either may be short for a form of "have".
    if after == "'d" or (after == "'s" and not _AFTER_IS.fullmatch("".join(following[1:]))):
        return None
    return _SPELLED_OUT.get(after, "")
