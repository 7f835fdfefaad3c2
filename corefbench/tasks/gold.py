"""Turns each way of naming the gold into a `Gold`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

from corefbench.errors import CorefbenchError, argument, warn
from corefbench.formats import Header, PredictionFile, read_documents
from corefbench.formats.document import DocumentDialogues
from corefbench.schema import Dialogue, Gold


@dataclass(frozen=True)
class CorpusSpec:
    """The arguments of `load_gold`, as far as they are known. A file's header gives the rest."""

    corpus: str | Path | None = None
    split: str | None = None
    data_dir: str | Path | None = None
    domains: Sequence[str] | None = None


GoldLike: TypeAlias = Gold | CorpusSpec | str | Path | None
"""A string or path is a key file. None is the corpus that the predictions name."""


def find_gold(
    gold: GoldLike, files: Sequence[PredictionFile] = (), *, skip_unsupported: bool = False
) -> Gold:
    if isinstance(gold, Gold):
        return gold
    if isinstance(gold, str | Path):
        name = Path(gold).name
        documents = read_documents(gold, speakers=False, skip_unsupported=skip_unsupported)
        dialogues = cast(list[Dialogue], DocumentDialogues(documents, name))
        return Gold(corpus=name, split=None, dialogues=dialogues, path=str(gold), is_key=True)

    from corefbench.loaders import CORPORA, load_gold  # Scoring against a key need not wait.

    spec = gold or CorpusSpec()
    header = next((file.header for file in files if file.header), Header())
    corpus = spec.corpus or header.corpus
    if corpus is None:
        unnamed = f"{files[0].path} does not name its corpus" if files else "no corpus is named"
        raise CorefbenchError(f"{unnamed}. Pass {argument('corpus')} or {argument('gold')}.")
    if corpus not in CORPORA:
        if spec.split not in (None, "test"):
            split = argument("split", spec.split)
            warn(f"{split} has no effect: {corpus} is a file, and is used whole.")
        # Another file, such as an export, already holds just what the header's domains chose.
        if Path(corpus).resolve() != Path(header.corpus or "").resolve():
            header = Header()
    return load_gold(
        corpus,
        spec.split or header.split or "test",
        data_dir=spec.data_dir,
        domains=spec.domains or header.domains or None,
        skip_unsupported=skip_unsupported,
    )
