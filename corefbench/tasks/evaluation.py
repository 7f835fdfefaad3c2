"""A score together with what it may be compared with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, Self

from corefbench.formats import Header
from corefbench.formats.predictions import Row
from corefbench.metrics import Scores
from corefbench.metrics.rules import Match, Plurals, Singletons, Zeros
from corefbench.schema import Gold
from corefbench.systems.usage import total_usage

if TYPE_CHECKING:
    import pandas as pd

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
    match: Match | None = None
    zeros: Zeros | None = None
    plurals: Plurals | None = None
    """These three are None for exact matching, no rule for zeros, and plurals dropped."""
    lookahead: int | None = None
    skipped: int = 0
    """How many of the gold's mentions were left out as unsupported."""
    skipped_predicted: int = field(default=0, compare=False)
    """Likewise for the predictions. It is told, but each system has a number of its own."""
    takes_heads: bool = field(default=False, compare=False)
    """Whether predicted mentions without heads got them from the gold. It is told likewise."""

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
            "match": self.match,
            "zeros": self.zeros,
            "plurals": self.plurals,
            "mentions": "given" if self.gold_mentions else "predicted",
            "lookahead": self.lookahead,
            "skipped": self.skipped,
            "skipped-predicted": self.skipped_predicted,
            "predicted-heads": "from-gold" if self.takes_heads else None,
        }
        return "|".join(f"{name}:{value}" for name, value in parts.items() if value)


class Aligned(Protocol):
    """Predictions as a task has placed them on the gold. All that shows a result reads this."""

    @property
    def rows(self) -> Sequence[Row]:
        """In our own format, whatever the files' was, and without any text."""

    @property
    def answered(self) -> Iterable[Row]:
        """The rows that the files themselves have, for their latency and usage."""


@dataclass(frozen=True)
class AlignedRows:
    """Where checking the rows is all the alignment that a task needs."""

    rows: Sequence[Row]

    @property
    def answered(self) -> Iterable[Row]:
        return self.rows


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

    @property
    def headline_name(self) -> str:
        """That of `scores.headline`, such as `conll_f1`."""
        return self.scores.headline_name

    @property
    def usage(self) -> dict[str, int]:
        """What the system used over all turns, such as requests and tokens, if it says."""
        return total_usage(row.usage for row in (self.aligned.answered if self.aligned else ()))

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each metric, with `precision`, `recall` and `f1` as fractions."""
        frame = self.scores.to_pandas()
        frame.attrs["signature"] = str(self.signature)
        return frame

    def to_dict(self) -> dict[str, Any]:
        """What `corefbench eval --json` prints."""
        result = {"signature": str(self.signature), **self.scores.to_dict()}
        if self.header and self.header.online is not None:
            result["online"] = self.header.online
        if self.header and self.header.training_overlap:
            result["training_overlap"] = self.header.training_overlap
        if self.missing_turns:
            result["missing_turns"] = self.missing_turns
        if usage := self.usage:
            result["usage"] = usage
        return result
