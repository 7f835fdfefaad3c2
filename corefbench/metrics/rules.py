"""The rules that decide a score, and the conventions that the field has made of them."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

from corefbench.errors import CorefbenchError, argument, excerpt

Convention: TypeAlias = Literal["online", "conll", "corefud", "ua"]
Match: TypeAlias = Literal["exact", "partial", "head"]
Singletons: TypeAlias = Literal["keep", "drop"]
Zeros: TypeAlias = Literal["dependency", "position", "drop"]
Plurals: TypeAlias = Literal["drop", "split-antecedent", "zhou-choi"]

_CHOICES = {
    "convention": Convention,
    "match": Match,
    "singletons": Singletons,
    "zeros": Zeros,
    "plurals": Plurals,
}


@dataclass(frozen=True, kw_only=True)
class Rules:
    match: Match = "exact"
    singletons: Singletons = "keep"
    zeros: Zeros | None = None
    """Without a rule for them, zeros are refused and empty nodes are no part of a mention."""
    plurals: Plurals = "drop"


CONVENTIONS: dict[Convention, Rules] = {
    "online": Rules(singletons="drop"),
    "conll": Rules(),
    "corefud": Rules(match="head", singletons="drop", zeros="dependency"),
    "ua": Rules(plurals="split-antecedent"),
}


def choose_rules(convention: Convention, **parts: Any) -> Rules:
    """Override those parts of a convention that are not None.

    >>> choose_rules("corefud", match="partial", zeros=None)
    Rules(match='partial', singletons='drop', zeros='dependency', plurals='drop')
    """
    given = {name: value for name, value in parts.items() if value is not None}
    for name, value in {"convention": convention, **given}.items():
        *choices, last = map(repr, get_args(_CHOICES[name]))
        if value not in get_args(_CHOICES[name]):
            raise CorefbenchError(
                f"{argument(name)} must be {', '.join(choices)} or {last}, not {excerpt(value)}."
            )
    return replace(CONVENTIONS[convention], **given)
