"""What describes a built-in corpus, and what passes between its two steps: locate, then read."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from corefbench.errors import CorefbenchError
from corefbench.schema import Dialogue, Scheme, Spans


class MissingDataError(CorefbenchError):
    """A corpus's source files are not on disk and could not be downloaded."""


class Request(Struct, frozen=True, kw_only=True):
    """The part of a corpus that is wanted, with its names already checked."""

    split: str
    domains: tuple[str, ...]
    """Never empty: all of the corpus's domains when none was chosen."""
    data_dir: Path | None
    download: bool


class Sources(Struct, frozen=True):
    """The files that hold a request."""

    paths: list[Path]
    altered: list[Path] = []
    """Those among them that are not the pinned release."""


class Loaded(Struct, frozen=True):
    dialogues: list[Dialogue]
    variant: str = ""


class Corpus(Struct, frozen=True, kw_only=True):
    """A built-in corpus."""

    name: str
    summary: str
    domains: tuple[str, ...]
    licence: str
    licence_id: str
    """The licence as a Hugging Face dataset card spells it."""
    licence_url: str = ""
    """Where the terms are, which a card must say if `licence_id` is `other`."""
    licence_note: str = ""
    """What `licence` is too short to say."""
    may_publish: bool = True
    """False where no licence lets a user pass the files on."""
    citation: str
    """BibTeX, or empty when there is nothing to cite."""
    locate: Callable[[Request], Sources]
    read: Callable[[list[Path], Request], Loaded]
    catalogue: str | None = None
    """The LDC catalogue number of a corpus that users bring themselves."""
    rankable: bool = True
    turns_of: str | None = None
    """The corpus that this one labels anew, so that predictions for either are scored on both."""
    language: str = "en"
    """Its ISO 639-1 code."""
    scheme: Scheme = "all"
    spans: Spans = "phrases"
    rules: dict[str, str] = {}
    """How it is scored by default, as keywords of `evaluate`, where `online` is not its way."""

    @property
    def licensed(self) -> bool:
        return self.catalogue is not None
