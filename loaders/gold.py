"""Loading a split by a corpus's name, or a user's file by its path."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from corefbench.errors import CorefbenchError, argument, counted, excerpt, warn
from corefbench.formats import read_dialogues
from corefbench.formats.folders import data_files, data_name, is_prepared, splits_in
from corefbench.formats.format import RESPONSE_OPTIONS, reading_options
from corefbench.formats.source import STANDARD_STREAM
from corefbench.formats.unlabelled import labelled_part
from corefbench.loaders.corpus import Corpus, MissingDataError, Request
from corefbench.loaders.locate import user_path
from corefbench.loaders.registry import CORPORA
from corefbench.schema import SPLITS, Dialogue, Gold

_SPLIT_ALIASES = {"dev": "validation", "eval": "validation"}


def load_gold(
    corpus: str | Path,
    split: str | None = None,
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    download: bool = True,
    skip_unsupported: bool = False,
    **reading: Any,
) -> Gold:
    """Load one split of a built-in corpus, by default `test`, or a user's file or folder.

    The latter is used whole, unless its files are named after splits and one is asked for.
    Raises MissingDataError when source files are absent and cannot, or may not, be downloaded.
    `skip_unsupported` and `reading` say how a user's files are read, as the flags do.
    """
    split = split and split_name(split)
    entry = built_in(corpus)
    reading = reading_options({**reading, "skip_unsupported": skip_unsupported})
    if entry is None:
        return labelled_part(_load_own_file(corpus, split, domains, reading))
    for name in sorted(reading.keys() - RESPONSE_OPTIONS):
        warn(f"{argument(name)} has no effect on {entry.name}: it is for your own files.")

    split = split or "test"
    request = _request(entry, split, data_dir, domains, download)
    sources = entry.locate(request)
    loaded = entry.read(sources.paths, request)
    if not loaded.dialogues:
        raise CorefbenchError(
            f"{entry.name}/{split} has no dialogue of {' or '.join(request.domains)} in "
            f"{counted(len(sources.paths), 'file')}, starting with {sources.paths[0]}."
        )
    if sources.altered:
        warn(
            f"{entry.name}/{split} is not the pinned release: {sources.altered[0]} differs from it "
            f"({counted(len(sources.altered), 'file')} in all). Scores are marked as 'altered'."
        )
    return Gold(
        corpus=entry.name,
        split=split,
        dialogues=loaded.dialogues,
        domains=() if set(request.domains) == set(entry.domains) else request.domains,
        variant="altered" if sources.altered else loaded.variant,
        language=entry.language,
        scheme=entry.scheme,
        spans=entry.spans,
        rules=entry.rules,
        inputs=tuple(map(str, sources.paths)),
    )


def load_dialogues(
    corpus: str | Path,
    split: str | None = None,
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    **reading: Any,
) -> list[Dialogue]:
    """Load one split as typed records, without `datasets`.

    >>> load_dialogues("sample", split="validation")[0].turns[0].turn
    0
    """
    return load_gold(corpus, split, data_dir=data_dir, domains=domains, **reading).dialogues


def load_splits(
    corpus: str | Path,
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    **reading: Any,
) -> list[Gold]:
    """Load every split that can be had, with a warning for each that cannot. None is an error."""
    if built_in(corpus) is None:
        named = splits_in(user_path(corpus))
        has_splits = None not in named and (
            len(named) > 1 or is_prepared(data_files(user_path(corpus)))
        )
        own: list[str | None] = [split for split in SPLITS if has_splits and split in named]
        return [load_gold(corpus, split, domains=domains, **reading) for split in own or [None]]
    golds, absent = [], {}
    for split in SPLITS:
        try:
            golds.append(load_gold(corpus, split, data_dir=data_dir, domains=domains, **reading))
        except MissingDataError as error:
            absent[split] = error
    if not golds:
        raise absent["test"]
    for split, reason in absent.items():
        warn(f"The {split} split is left out. {reason}")
    return golds


def load_at_hand(
    corpus: str, split: str | None, domains: Sequence[str] = (), **reading: Any
) -> tuple[Gold | None, str, MissingDataError | None]:
    """Load those domains of a built-in corpus that can be had. Return what is absent, and why."""
    try:
        return load_gold(corpus, split, domains=domains, **reading), "", None
    except MissingDataError as error:
        wanted = domains or CORPORA[corpus].domains
        if not (present := [d for d in wanted if is_on_disk(corpus, split or "test", domains=[d])]):
            return None, corpus, error
        absent = ", ".join(domain for domain in wanted if domain not in present)
        return load_gold(corpus, split, domains=present), f"{corpus}'s domains {absent}", error


def is_on_disk(
    corpus: str,
    split: str = "test",
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
) -> bool:
    """Tell whether a split of a built-in corpus has all its files, without downloading any."""
    if corpus not in CORPORA:
        raise CorefbenchError(f"{excerpt(corpus)} is not one of {', '.join(CORPORA)}.")
    entry = CORPORA[corpus]
    try:
        entry.locate(_request(entry, split_name(split), data_dir, domains, download=False))
    except MissingDataError:
        return False
    return True


def split_name(split: str) -> str:
    """Return the standard name of a split: `dev` and `eval` are `validation`."""
    name = _SPLIT_ALIASES.get(split, split)
    if name not in SPLITS:
        raise CorefbenchError(f"There is no split {excerpt(split)}. Use {', '.join(SPLITS)}.")
    return name


def built_in(corpus: str | Path) -> Corpus | None:
    """Return the corpus of that name. A name wins over a file: write `./sample` for the file."""
    return CORPORA.get(corpus) if isinstance(corpus, str) else None


def _request(
    entry: Corpus,
    split: str,
    data_dir: str | Path | None,
    domains: Sequence[str] | None,
    download: bool,
) -> Request:
    folder = None if data_dir is None else user_path(data_dir)
    if folder and not folder.is_dir():
        raise MissingDataError(
            f"{argument('data_dir', str(folder))} is not a folder. "
            f"Name the one with the files of {entry.name}."
        )
    chosen = _choose_domains(domains, entry.domains, entry.name)
    return Request(split=split, domains=chosen, data_dir=folder, download=download)


def _choose_domains(
    domains: Sequence[str] | None, known: Collection[str], corpus: str
) -> tuple[str, ...]:
    chosen = {domains} if isinstance(domains, str) else set(domains or ())
    if unknown := sorted(chosen - set(known)):
        raise CorefbenchError(
            f"{corpus} has no domain {', '.join(map(excerpt, unknown))}. "
            f"It has {', '.join(map(excerpt, sorted(known)))}."
        )
    return tuple(sorted(chosen or known))


def own_split(path: Path, split: str | None) -> str | None:
    """Return the split of a user's file or folder that is to be read, or None for all of it."""
    if not path.exists() and path != STANDARD_STREAM:
        raise CorefbenchError(
            f"{excerpt(str(path), 200)} is neither a file nor a built-in corpus "
            f"({', '.join(CORPORA)})."
        )
    splits = splits_in(path)
    if is_prepared(data_files(path)):
        if len(splits) == 1 and split in (None, "test"):
            return next(iter(splits))  # A user's own file is prepared as `train`.
    elif (
        split is None
        or splits.keys() <= {None, split}
        or (split == "train" and split not in splits)
    ):
        return None  # To `datasets`, `train` is all that has no split.
    if None in splits:
        raise CorefbenchError(
            f"{path} has files of other splits than {split}, and the name of {splits[None][0]} "
            "says none. Name the file or folder that you mean, or no split for all of it."
        )
    if (split := split or "test") not in splits:
        only = " and ".join(name for name in SPLITS if name in splits)
        raise MissingDataError(f"{path} has no {split} split, only {only}.")
    return split


def _load_own_file(
    named: str | Path, split: str | None, domains: Sequence[str] | None, reading: dict[str, Any]
) -> Gold:
    own = own_split(path := user_path(named), split)
    dialogues = read_dialogues(path, split=own or split, **reading)
    if not dialogues:
        raise CorefbenchError(f"{path} holds no dialogue.")
    known = {turn.domain for dialogue in dialogues for turn in dialogue.turns}
    chosen = _choose_domains(domains, known, data_name(path))
    kept = [d for d in dialogues if any(turn.domain in chosen for turn in d.turns)]
    return Gold(
        corpus=data_name(path),
        split=own,
        dialogues=kept,
        domains=chosen if len(kept) < len(dialogues) else (),
        path=str(named),
        reading=reading,
        inputs=(str(path),),
    )
