"""Holds the header of a prediction file against the gold and options that it is scored with."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from corefbench.errors import CorefbenchError, argument
from corefbench.formats import Document, Header, PredictionFile, documents_of
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.frames import restored
from corefbench.formats.ids import base_name, plain_name
from corefbench.formats.predictions import merge_headers
from corefbench.schema import Gold
from corefbench.tasks.trial import refuse_other_extent


def turns_fingerprint(documents: Iterable[Document]) -> str:
    """Cover names, turns and tokens, in a way that a trip through any format leaves unchanged."""
    return fingerprint(map(_turn_bytes, documents))


def gold_fingerprint(documents: Iterable[Document], mentions: Iterable[bytes]) -> str:
    """Cover the turns, and each document's scored annotation as `mentions` gives it."""
    return fingerprint(_turn_bytes(d) + m for d, m in zip(documents, mentions, strict=True))


def _turn_bytes(document: Document) -> bytes:
    head = f"{base_name(document.name)}\n{document.turn_lengths}\n".encode()
    return head + document.words.replace(b" ", b"_")


def run_header(files: Sequence[PredictionFile]) -> Header | None:
    """The one header of files that are shards of one run."""
    return merge_headers((str(file.path), file.header) for file in files)


def without_unlabelled(files: Sequence[PredictionFile], gold: Gold) -> Sequence[PredictionFile]:
    """Drop the predictions for the dialogues that `skip_unlabelled` took out of the gold."""
    if gold.whole is None:
        return files
    kept, whole = documents_of(gold.dialogues), documents_of(gold.whole.dialogues)
    dropped = {d.name for d in whole} - {d.name for d in kept}
    spellings = set(map(plain_name, dropped)) - {plain_name(d.name) for d in kept}
    before, after = turns_fingerprint(whole), turns_fingerprint(kept)

    def stays(name: object) -> bool:
        return str(name) not in dropped and plain_name(str(name)) not in spellings

    return [
        replace(
            file,
            header=replace(file.header, fingerprint=after)
            if file.header and file.header.fingerprint == before
            else file.header,
            rows=[(line, row) for line, row in file.rows if stays(restored(row["dialogue_id"]))],
            answers=[row for row in file.answers if stays(row.dialogue_id)],
            documents=[document for document in file.documents if stays(document.name)],
        )
        for file in files
    ]


def checked_header(
    files: Sequence[PredictionFile],
    gold: Gold,
    documents: Sequence[Document],
    *,
    task: str,
    subset: str | None = None,
    gold_mentions: bool | None = None,
) -> Header | None:
    """Return the files' header, unless it contradicts how they are about to be scored."""
    header = run_header(files)
    if header is None:
        return None
    start = f"{files[0].path} was made"
    if header.task not in (None, task):
        raise CorefbenchError(f"{start} for {argument('task', header.task)}, not {task}.")
    if header.subset not in (None, subset):
        raise CorefbenchError(f"{start} for {argument('subset', header.subset)}, not {subset}.")
    if None not in (header.gold_mentions, gold_mentions) and header.gold_mentions != gold_mentions:
        how = "with" if header.gold_mentions else "without"
        raise CorefbenchError(f"{start} {how} gold mentions, and cannot be scored otherwise.")
    refuse_other_extent(str(files[0].path), header, gold)
    if header.fingerprint is not None and header.fingerprint == turns_fingerprint(documents):
        return header
    if _differ(_split(header.split), gold.split):
        raise CorefbenchError(
            f"{start} on the {header.split} split, not {gold.label}. Is it the wrong split? "
            f"Without {argument('split')}, the file's own is used."
        )
    if header.fingerprint is None:
        wanted = None if header.domains is None else tuple(sorted(header.domains))
        if gold.domains and wanted not in (None, gold.domains):
            raise CorefbenchError(f"{start} on {_data(header)}, not {', '.join(gold.domains)}.")
        return header
    chosen = f" ({', '.join(gold.domains)})" if gold.domains else ""
    raise CorefbenchError(
        f"{start} on {_data(header)}, whose turns are not those of {gold.label}{chosen}: it is "
        "another corpus, other domains, or the same data with other tokens or turn breaks."
    )


def _split(name: str | None) -> str | None:
    return "validation" if name in ("dev", "eval") else name


def _differ(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and one != other


def _data(header: Header) -> str:
    name = "/".join(filter(None, [header.corpus, header.split])) or "data"
    return f"{name} ({', '.join(header.domains)})" if header.domains else name


def require_typed_mentions(files: Sequence[PredictionFile], gold: Gold, task: str) -> None:
    """Refuse what the interchange formats hold, for a task that goes by mentions' types."""
    if gold.is_key:
        raise CorefbenchError(
            f"{argument('task', task)} needs type labels, which a key does not keep. "
            f"Load {gold.label} as a {argument('corpus')}."
        )
    for file in files:
        if file.documents:
            raise CorefbenchError(
                f"{file.path} holds coreference clusters, not the JSON Lines of "
                f"{argument('task', task)}."
            )
