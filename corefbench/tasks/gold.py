"""Turns each way of naming the gold into a `Gold`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument
from corefbench.formats import Header, PredictionFile, read_documents
from corefbench.formats.conversion import lazy_dialogue
from corefbench.formats.folders import data_name
from corefbench.formats.format import RESPONSE_OPTIONS, reading_options
from corefbench.formats.unlabelled import labelled_part, refuse_unlabelled
from corefbench.schema import Gold
from corefbench.tasks.migration import with_turns_of
from corefbench.tasks.trial import first_dialogues

_UNLABELLED = ("skip_unlabelled", "keep_unlabelled")


@dataclass(frozen=True)
class CorpusSpec:
    """The arguments of `load_gold`, as far as they are known. A file's header gives the rest."""

    corpus: str | Path | None = None
    split: str | None = None
    data_dir: str | Path | None = None
    domains: Sequence[str] | None = None
    reading: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Its other keywords, which say how a user's files are read."""


GoldLike: TypeAlias = Gold | CorpusSpec | str | Path | None
"""A string or path is a key file. None is the corpus that the predictions name."""


def find_gold(
    gold: GoldLike, files: Sequence[PredictionFile] = (), *, is_scored: bool = True, **reading: Any
) -> Gold:
    """The file that a run was made on is read as it was then, but for what `reading` sets."""
    found = with_turns_of(files, _load(gold, files, reading))
    if reading.get("keep_unlabelled") and found.path:
        found = replace(found, reading=found.reading | {"keep_unlabelled": True})
    if is_scored:
        refuse_unlabelled(found)
    return found


def _load(gold: GoldLike, files: Sequence[PredictionFile], reading: dict[str, Any]) -> Gold:
    if isinstance(gold, Gold):
        for name, value in reading_options(reading).items():
            is_applied = name in (*RESPONSE_OPTIONS, "keep_unlabelled")
            if not is_applied and gold.reading.get(name) != value:
                raise CorefbenchError(
                    f"{argument(name)} cannot change a loaded gold. Pass it to `load_gold`."
                )
        return gold
    if not isinstance(gold, GoldLike):
        raise CorefbenchError(
            f"the gold comes from `load_gold` or is a key's path, not a {type(gold).__name__}."
        )
    reading = reading_options(reading)
    header = next((file.header for file in files if file.header), Header())
    if isinstance(gold, str | Path):
        name = data_name(Path(gold))
        if _is_corpus_of(header, gold):
            reading = _recorded_reading(header, reading)
        documents = read_documents(gold, speakers=False, **reading)
        key = Gold(
            corpus=name,
            split=None,
            dialogues=[lazy_dialogue(document, name) for document in documents],
            path=str(gold),
            is_key=True,
            reading=reading,
            inputs=(str(gold),),
        )
        return labelled_part(key)

    from corefbench.loaders import CORPORA, load_gold  # Scoring against a key need not wait.

    spec = gold or CorpusSpec()
    corpus = spec.corpus or header.corpus
    if corpus is None:
        unnamed = f"{files[0].path} does not name its corpus" if files else "no corpus is named"
        raise CorefbenchError(f"{unnamed}. Pass {argument('corpus')} or {argument('gold')}.")
    extent = header.max_dialogues
    if corpus not in CORPORA and not _is_corpus_of(header, corpus):
        # Another file, such as an export, already holds just what the header's domains chose.
        header = Header()
    whole = load_gold(
        corpus,
        spec.split or header.split,
        data_dir=spec.data_dir,
        domains=spec.domains or header.domains or None,
        **_recorded_reading(header, reading_options(spec.reading) | reading),
    )
    return first_dialogues(whole, extent)


def _is_corpus_of(header: Header, path: str | Path) -> bool:
    return header.corpus is not None and Path(path).resolve() == Path(header.corpus).resolve()


def _recorded_reading(header: Header, given: dict[str, Any]) -> dict[str, Any]:
    """A choice for unlabelled dialogues replaces the other."""
    overruled = _UNLABELLED if given.keys() & _UNLABELLED else ()
    try:
        recorded = reading_options(header.reading or {})
        return {name: value for name, value in recorded.items() if name not in overruled} | given
    except TypeError as error:
        raise CorefbenchError(
            f"the header's `reading` has an {error}. If a later corefbench wrote it, upgrade."
        ) from error
