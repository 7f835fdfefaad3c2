"""BOLT English co-reference: discussion forums and SMS, the two genres that Xu and Choi use.

This loader follows LDC's documentation and has not met the real release.
"""

import hashlib
import re
from collections import Counter
from pathlib import Path

from corefbench.errors import CorefbenchError, Problems, counted, excerpt, warn
from corefbench.formats.format import Source
from corefbench.formats.source import read_text
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.ldc_coref import COREF_SUFFIX, document_name, read_coref_files
from corefbench.loaders.licensed import locate_licensed
from corefbench.schema import SPLITS

_CATALOGUE = "LDC2020T20"
_RELEASE_FILES = 1384
_PAPER_FILES = {"train": 943, "validation": 117, "test": 117}
_NAME_STARTS = {"en": "bolt-eng-df-", "sm": "sms_eng_"}
_SPLIT_LIST = re.compile(r"(train|dev|validation|test)\.(?:txt|list|ids?)", re.IGNORECASE)
_SEED = "corefbench-bolt-1"
_GENRE_RULE = "are named bolt-eng-DF-* or SMS_ENG_*, or lie in a folder named en or sm"


def _locate(request: Request) -> Sources:
    def choose(files: list[Path]) -> list[Path]:
        texts = [path for path in files if COREF_SUFFIX.search(path.name)]
        return texts and [*texts, *(path for path in files if _SPLIT_LIST.fullmatch(path.name))]

    return locate_licensed("bolt", _CATALOGUE, request, choose, "files named *.coref")


def _genre(path: Path) -> str | None:
    """Go by the name. The folder is the user's way to correct us, as the names are a guess."""
    by_name = (
        genre for genre, start in _NAME_STARTS.items() if path.name.lower().startswith(start)
    )
    return next(by_name, path.parent.name if path.parent.name in _NAME_STARTS else None)


def _read(paths: list[Path], request: Request) -> Loaded:
    lists = [path for path in paths if _SPLIT_LIST.fullmatch(path.name)]
    files: dict[str, Path] = {}
    for path in paths:
        if path not in lists and files.setdefault(name := document_name(path), path) != path:
            raise CorefbenchError(f"bolt has {name} twice: {files[name]} and {path}. Keep one.")
    genres = {name: genre for name, path in files.items() if (genre := _genre(path))}
    if not genres:
        raise CorefbenchError(
            f"None of the {counted(len(files), '.coref file')}, such as {paths[0]}, is of the "
            f"genres en and sm. Those {_GENRE_RULE}."
        )
    in_paper = sum(_PAPER_FILES.values())
    if _is_far(len(files), _RELEASE_FILES) or _is_far(len(genres), in_paper):
        warn(
            f"bolt has {counted(len(files), '.coref file')}, {len(genres):,} of them of the genres "
            f"en and sm. LDC counts {_RELEASE_FILES:,} files, and the paper uses {in_paper:,}."
        )

    if lists:
        names, variant = _listed_split(lists, request.split, files, genres)
    else:
        names, variant = _seeded_split(request.split, genres), "seeded-split"
        warn(
            "bolt has no split lists, so it uses a seeded 80/10/10 split of "
            f"{len(genres):,} of its {counted(len(files), 'file')}, which is not the paper's. For "
            "that, put its lists (github.com/lxucs/online-bolt) with the files as train.txt, "
            "dev.txt and test.txt."
        )
    chosen = {
        files[name]: genres[name] for name in sorted(names) if genres[name] in request.domains
    }
    sources = ((Source(path), domain) for path, domain in chosen.items())
    return Loaded(read_coref_files(sources, "bolt"), variant)


def _is_far(found: int, expected: int) -> bool:
    return abs(found - expected) > expected / 10


def _seeded_split(split: str, genres: dict[str, str]) -> list[str]:
    """Order each genre by a hash of the names, which is the same on any machine and any Python."""
    chosen = []
    for genre, size in Counter(genres.values()).items():
        names = [name for name in genres if genres[name] == genre]
        names.sort(key=lambda name: hashlib.sha256(f"{_SEED} {name}".encode()).digest())
        tenth = max(size // 10, 1 if size >= len(SPLITS) else 0)
        shares = {"test": (0, tenth), "validation": (tenth, 2 * tenth), "train": (2 * tenth, size)}
        chosen += names[slice(*shares[split])]
    return chosen


def _listed_split(
    lists: list[Path], split: str, files: dict[str, Path], genres: dict[str, str]
) -> tuple[list[str], str]:
    """Return the documents that the user's lists put in `split`, and the variant that makes."""
    problems = Problems("bolt's split lists do not fit its files")
    list_of: dict[str, Path] = {}
    split_of: dict[str, str] = {}
    for path in lists:
        listed = path.stem.lower().replace("dev", "validation")
        if list_of.setdefault(listed, path) != path:
            problems.add(f"{list_of[listed]} and {path} both list the {listed} split")
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if not (name := _listed_name(line, files)):
                continue
            place = f"{path} line {number}: {excerpt(name, 100)}"
            if split_of.setdefault(name, listed) != listed:
                problems.add(f"{place} is in the {split_of[name]} split too")
            elif listed == split and name not in files:
                problems.add(f"{place} has no .coref file")
            elif listed == split and name not in genres:
                problems.add(f"{place} is of no known genre. The files of one {_GENRE_RULE}.")
    if split not in list_of:
        problems.add(f"there is {lists[0]}, but no {split}.txt")
    problems.raise_if_any()

    names = [name for name, listed in split_of.items() if listed == split]
    if len(names) == _PAPER_FILES[split]:
        return names, ""
    warn(
        f"{list_of[split]} lists {counted(len(names), 'file')}, but the paper's {split} split has "
        f"{_PAPER_FILES[split]}. Scores are marked as 'own-split'."
    )
    return names, "own-split"


def _listed_name(line: str, files: dict[str, Path]) -> str:
    """Accept a name with or without folders, its suffix, a part number, and the `.xml` of SMS."""
    name = COREF_SUFFIX.sub("", re.split(r"[/\\]", line.strip())[-1])
    stems = (stem.removesuffix(".xml") for stem in (name, re.sub(r"_\d{1,3}$", "", name)))
    spellings = [name, *(stem + suffix for stem in stems for suffix in ("", ".xml"))]
    return next((spelling for spelling in spellings if spelling in files), name)


BOLT = Corpus(
    name="bolt",
    summary="Discussion forums and SMS from BOLT",
    domains=tuple(_NAME_STARTS),
    licence=f"LDC user agreement ({_CATALOGUE})",
    licence_id="other",
    licence_url=f"https://catalog.ldc.upenn.edu/{_CATALOGUE}",
    citation="""\
@misc{ldc-2020-bolt-coreference,
  title = {{BOLT} English Co-reference: Discussion Forum, {SMS}/Chat, and Conversational Telephone
    Speech},
  author = {Agarwal, Nitin and Franchini, Michelle and Kappler, Michelle and Micciula, Linnea and
    Pradhan, Sameer and Ramshaw, Lance},
  publisher = {Linguistic Data Consortium},
  note = {LDC2020T20},
  year = {2020},
}""",
    locate=_locate,
    read=_read,
    catalogue=_CATALOGUE,
)
