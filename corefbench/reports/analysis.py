"""Names what went wrong at each mention of an aligned dialogue."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypeAlias

from corefbench.language.pronouns import pronoun_of
from corefbench.schema import Span
from corefbench.tasks.coref.alignment import AlignedDialogue
from corefbench.tasks.coref.links import Links, find_links

Error: TypeAlias = Literal["missed", "spurious", "wrong link", "wrongly new"]
LeftOut: TypeAlias = Literal["plural", "singleton", "gold singleton"]
ERRORS: dict[Error, str] = {
    "missed": "The gold has this mention, and the scored predictions do not.",
    "spurious": "The predictions have this mention, and the scored gold does not.",
    "wrong link": "The mention is right, but it is tied to one that is not of its entity.",
    "wrongly new": "It starts a new entity, though its own was mentioned before.",
}
LABELS = {
    "right entity": "The link is wrong, but the predicted entity as a whole is the gold's best "
    "match, so it has the gold's number and colour. The fault often lies with an earlier mention.",
    "plural": "It has several entities, so it is left out. A scored prediction on it is spurious.",
    "singleton": "The only mention of its entity, so it is left out. That is an error only where "
    "the scored gold has it.",
    "gold singleton": "The gold's only mention of its entity. It is left out, so linking it is "
    "spurious.",
}
KINDS = ("first person", "second person", "third person", "other")


class Verdict(NamedTuple):
    error: Error | None
    left_out: LeftOut | None
    """Why the scoring rules drop this span from one side or from both."""


@dataclass(frozen=True)
class Analysis:
    """One system on one dialogue."""

    aligned: AlignedDialogue
    links: Links
    verdicts: dict[Span, Verdict]
    """For each span that is predicted or is in the scored gold."""

    def kind_of(self, span: Span) -> str:
        pronoun = pronoun_of(self.aligned.tokens[slice(*span)])
        return KINDS[pronoun.person - 1 if pronoun else -1]

    @classmethod
    def of(cls, aligned: AlignedDialogue) -> Self:
        (gold, key, _), (entities, response, _) = aligned.gold, aligned.predicted
        links = find_links(gold, entities)

        def error(span: Span) -> Error | None:
            if span not in key:
                return "spurious" if span in response else None
            if span in links.predicted:
                return None if links.predicted[span].right else "wrong link"
            if span in links.gold and span in entities:
                return "wrongly new"
            return None if span in response else "missed"

        def left_out(span: Span) -> LeftOut | None:
            if span in aligned.plurals and span not in key:
                return "plural"
            if span in entities and span not in response:
                return "singleton"
            return "gold singleton" if span in gold and span not in key else None

        verdicts = {
            span: Verdict(error(span), left_out(span)) for span in sorted({*key, *entities})
        }
        return cls(aligned, links, verdicts)
