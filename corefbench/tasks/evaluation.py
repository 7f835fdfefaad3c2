"""A score together with what it may be compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from corefbench.formats import Header
from corefbench.formats.predictions import Row
from corefbench.metrics import Scores, Singletons
from corefbench.schema import Gold

SCORING_VERSION = 1
"""Raise this when a change gives another score for the same files."""


@dataclass(frozen=True, kw_only=True)
class Signature:
    """Two scores are comparable exactly when their signatures are equal."""

    task: str
    corpus: str
    gold: str
    """The fingerprint of the gold as loaded."""
    gold_mentions: bool
    subset: str | None = None
    split: str | None = None
    domains: tuple[str, ...] = ()
    variant: str = ""
    singletons: Singletons | None = None

    @classmethod
    def of(cls, source: Gold, **fields: Any) -> Self:
        """Take the corpus, split, domains and variant from `source`."""
        return cls(
            corpus=source.corpus,
            split=source.split,
            domains=source.domains,
            variant=source.variant,
            **fields,
        )

    def __str__(self) -> str:
        parts = {
            "corefbench": SCORING_VERSION,
            "task": self.task,
            "subset": self.subset,
            "corpus": self.corpus,
            "split": self.split,
            "variant": self.variant,
            "domains": "+".join(self.domains) or "all",
            "gold": self.gold,
            "singletons": self.singletons,
            "mentions": "given" if self.gold_mentions else "predicted",
        }
        return "|".join(f"{name}:{value}" for name, value in parts.items() if value)


class Aligned(Protocol):
    """Predictions as a task has placed them on the gold. All that shows a result reads this."""

    @property
    def rows(self) -> Sequence[Row]:
        """In our own format, whatever the files' was, and without any text."""


@dataclass(frozen=True)
class AlignedRows:
    """Where checking the rows is all the alignment that a task needs."""

    rows: Sequence[Row]


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluation:
    signature: Signature
    scores: Scores
    dialogue_ids: list[str]
    """In the gold's order, which is that of the counts in `scores`."""
    header: Header | None = None
    missing_turns: int = 0
    """Turns without predictions, scored as empty because that was allowed."""
    gold: Gold | None = field(default=None, repr=False)
    aligned: Aligned | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench eval --json` prints."""
        result = {"signature": str(self.signature), **self.scores.to_dict()}
        if self.header and self.header.online is not None:
            result["online"] = self.header.online
        if self.missing_turns:
            result["missing_turns"] = self.missing_turns
        return result
