"""The conditions of a result: what its predictions were made on, and how they are scored."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, cast

from msgspec import Meta, Struct
from msgspec.structs import replace

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats import Header
from corefbench.loaders import CORPORA, Corpus, split_name
from corefbench.loaders.registry import BUILT_IN
from corefbench.metrics.rules import choose_rules
from corefbench.tasks.protocol import Task
from corefbench.tasks.registry import DEFAULT_TASK, get_task

Name = Annotated[str, Meta(max_length=80)]
_Rule = Literal["convention", "match", "singletons", "zeros", "plurals"]
_IN_HEADER = ("task", "subset", "corpus", "split", "domains", "online", "gold_mentions")


class Conditions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    task: str
    subset: str | None = None
    corpus: str
    split: Literal["validation", "test"]
    domains: list[Name] = []
    rules: dict[_Rule, Annotated[str, Meta(pattern="^[a-z-]{1,40}$")]] = {}
    """Those that were chosen in place of the corpus's own."""
    online: bool
    gold_mentions: bool

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the task. A convention stands in place of the corpus's own rules."""
        has_own = self.task == DEFAULT_TASK and "convention" not in self.rules
        own = named_corpus(self.corpus).rules if has_own else {}
        return {"subset": self.subset, **own, **cast(dict[str, str], self.rules)}

    @property
    def is_practice(self) -> bool:
        return not named_corpus(self.corpus).rankable

    def get_task(self) -> Task:
        return get_task(self.task, **self.options)

    def other_rules(self) -> dict[str, str]:
        """The scoring rules that are not the corpus's own, however they were asked for."""
        own, chosen = (
            vars(choose_rules(**{"convention": "online", **claim.options, "subset": None}))
            for claim in (replace(self, rules={}), self)
        )
        return {name: value for name, value in chosen.items() if value != own[name]}


def named_corpus(name: str) -> Corpus:
    """`load_gold` would take any other name for a path, and read that file."""
    if name not in CORPORA:
        raise CorefbenchError(
            f"the leaderboard has no corpus {excerpt(name)}. It has {', '.join(CORPORA)}."
        )
    return CORPORA[name]


def same_turns(corpus: str) -> list[str]:
    """The corpora on which a file made for `corpus` is scored, the original first."""
    first = named_corpus(corpus).turns_of or corpus
    return [first, *(other.name for other in BUILT_IN.values() if other.turns_of == first)]


def stated(source: Header | Conditions | None) -> dict[str, Any]:
    """The conditions that a claim gives, with the standard name of its split."""
    fields = {name: getattr(source, name, None) for name in _IN_HEADER}
    fields["split"] = fields["split"] and split_name(fields["split"])
    return {name: value for name, value in fields.items() if value is not None}


def recorded(header: Header | None) -> dict[str, Any]:
    """Those in a file's first line. A run on an export cannot tell which corpus it came from."""
    if header and header.corpus and header.corpus not in CORPORA:
        header = replace(header, corpus=None, split=None, domains=None)
    return stated(header)


def contradictions(
    file: str, header: Header | None, claim: Header | Conditions | None
) -> Iterator[str]:
    """Hold a file's first line against what is claimed for it. That needs no gold."""
    if header and header.max_dialogues:
        yield f"{file} is a trial on the first dialogues. Submit a run on the whole split."
    said = recorded(header)
    for name, claimed in stated(claim).items():
        value = said.get(name, claimed)
        if name == "corpus":
            agree = value in same_turns(claimed)
        elif name == "domains":  # A claim of none may stand for a list of all.
            agree = not claimed or {*value} == {*claimed}
        else:
            agree = value == claimed
        if not agree:
            yield (
                f"{file}: `{name}` is claimed to be {excerpt(claimed)}, but the file's first line "
                f"says {excerpt(value)}."
            )
