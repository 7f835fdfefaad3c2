"""OntoNotes-conv: the conversational genres of the CoNLL-2012 split of OntoNotes 5.0."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats import Document, dialogue_of, read_documents
from corefbench.formats.folders import split_in
from corefbench.formats.source import read_blocks
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.licensed import locate_licensed
from corefbench.loaders.ontonotes_records import RECORD_SUFFIXES, holds_records, read_records

_NAME = "ontonotes-conv"
_CATALOGUE = "LDC2013T19"
_GENRES = ("bc", "tc", "wb")
_PREFIXES = tuple(f"{genre}/" for genre in _GENRES)
_DIALOGUES = {"train": 566, "validation": 100, "test": 95}
_GOLD_SUFFIX = re.compile(r"[._]((?:v\d+_)?gold_(?:conll|skel))(?:\.gz)?$")
_TREE_FILE = re.compile(r"_\d{4}\.")
_OTHER_LANGUAGE = re.compile(r"(?:^|[._-])(?:arabic|chinese)(?:$|[._-])")
_ANY_COREFERENCE = re.compile(rb"\)[ \t]*\n")
_ESCAPE = re.compile(rb"^/([.?-])$", re.MULTILINE)


class _Copy(NamedTuple):
    """Tells apart the copies of one split that a folder may hold. The least is the one to read."""

    masked: bool
    records: bool
    root: Path
    kind: str


def _copy_of(path: Path, split: str) -> _Copy | None:
    """Say which copy of `split` a file belongs to, if any."""
    suffix = _GOLD_SUFFIX.search(path.name)
    if suffix and _TREE_FILE.search(path.name) and not split_in(path.name):
        # <split>/data/english/annotations/<genre>/<source>/<nn>/<name>, or a shorter form of it.
        root = next((folder for folder in path.parents if split_in(folder.name)), None)
        if root is None or split_in(root.name) != split:
            return None
        below = path.relative_to(root).parts
        if any(map(_OTHER_LANGUAGE.search, below)) or (below[4:] and below[-4] not in _GENRES):
            return None
        return _Copy(suffix[1].endswith("skel"), False, root, suffix[1])

    if not suffix and (not path.name.endswith(RECORD_SUFFIXES) or path.name.startswith("cache-")):
        return None
    if (split_in(path.name) or split_in(path.parent.name)) != split:
        return None
    # The cache of `datasets` has <config>/<version>/<hash>/<file>.
    if any(map(_OTHER_LANGUAGE.search, path.parts[-4:])):
        return None
    if suffix:
        return _Copy(suffix[1].endswith("skel"), False, path, suffix[1])
    return _Copy(False, True, path.parent, path.suffix) if holds_records(path) else None


def _locate(request: Request) -> Sources:
    def choose(files: list[Path]) -> list[Path]:
        """Never mix copies: `test` repeats `conll-2012-test`, and words sit beside skeletons."""
        copies: defaultdict[_Copy, list[Path]] = defaultdict(list)
        for path in files:
            if copy := _copy_of(path, request.split):
                copies[copy].append(path)
        return copies[min(copies)] if copies else []

    wanted = (
        "the CoNLL-2012 v4 or v12 tree (*gold_conll), a file such as test.english.v4_gold_conll, "
        "or saved conll2012_ontonotesv5 records"
    )
    return locate_licensed(_NAME, _CATALOGUE, request, choose, wanted)


def _documents(path: Path) -> list[Document]:
    if path.name.endswith(RECORD_SUFFIXES):
        return read_records(path, _PREFIXES)
    # Nine files in ten of v12 have no coreference layer, and looking costs less than parsing.
    if not any(map(_ANY_COREFERENCE.search, read_blocks(path))):
        return []
    return [document for document in read_documents(path) if document.name.startswith(_PREFIXES)]


def _file_and_part(document: Document) -> tuple[str, str]:
    file, _, part = document.name.rpartition("_")
    return file, part.zfill(3)


def _read(paths: list[Path], request: Request) -> Loaded:
    label = f"{_NAME}/{request.split}"
    documents = sorted((d for path in paths for d in _documents(path)), key=_file_and_part)
    for name, count in Counter(document.name for document in documents).items():
        if count > 1:
            raise CorefbenchError(f"{label} has {name} twice, in the files beside {paths[0]}.")
    # A part without coreference counts if another part of its file has some.
    annotated = {_file_and_part(document)[0] for document in documents if len(document.mentions)}
    documents = [document for document in documents if _file_and_part(document)[0] in annotated]

    variants = []
    if documents and len(documents) != _DIALOGUES[request.split]:
        variants.append("altered")
        warn(
            f"{label} should have {_DIALOGUES[request.split]} dialogues, but the copy that starts "
            f"with {paths[0]} has {len(documents):,}. Scores are marked as 'altered'."
        )
    if masked := sum(b"[WORD]\n" in document.words for document in documents):
        variants.append("masked-words")
        warn(
            f"{label}: the words of {counted(masked, 'dialogue')} are masked as [WORD]. Speakers "
            f"and coreference are real, but a system needs the words, which are in {_CATALOGUE}."
        )
    dialogues = [
        dialogue_of(replace(d, words=_ESCAPE.sub(rb"\1", d.words)), _NAME, genre)
        for d in documents
        if (genre := d.name.partition("/")[0]) in request.domains
    ]
    return Loaded(dialogues, "+".join(variants))


ONTONOTES = Corpus(
    name=_NAME,
    summary="Broadcast talk, telephone calls and web text from OntoNotes 5.0",
    domains=_GENRES,
    licence=f"LDC user agreement ({_CATALOGUE})",
    licence_id="other",
    licence_url=f"https://catalog.ldc.upenn.edu/{_CATALOGUE}",
    citation="""\
@inproceedings{pradhan-etal-2012-conll,
  title = {{CoNLL}-2012 Shared Task: Modeling Multilingual Unrestricted Coreference in {OntoNotes}},
  author = {Pradhan, Sameer and Moschitti, Alessandro and Xue, Nianwen and Uryupina, Olga and
    Zhang, Yuchen},
  booktitle = {Joint Conference on EMNLP and CoNLL: Shared Task},
  year = {2012},
}""",
    locate=_locate,
    read=_read,
    catalogue=_CATALOGUE,
)
