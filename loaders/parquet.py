"""Corpora as a folder of Parquet files that plain `datasets.load_dataset` reads."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from corefbench.errors import CorefbenchError
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.output import (
    keep_mode,
    refuse_existing,
    refuse_input,
    refuse_unwritable,
    write_chunks,
)
from corefbench.loaders.card import MARK, Section, render_card
from corefbench.loaders.gold import built_in, load_splits
from corefbench.loaders.locate import cache_folder, user_path
from corefbench.loaders.tables import Rows, dataset_split, to_table
from corefbench.schema import Gold

_CARD = "README.md"
_LISTED_FILE = re.compile(r'path: "?(data/[\w-]+/[a-z]+-[0-9a-f]{12}\.parquet)')


def prepare(
    corpus: str | Path | Sequence[str | Path],
    output: str | Path | None = None,
    *,
    data_dir: str | Path | None = None,
    domains: Sequence[str] | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> str:
    """Write one corpus or several as Parquet with a dataset card, and return the folder.

    Each corpus is a config of its own name, and `<name>-dialogues` has one row per dialogue. A
    split that cannot be had is left out with a warning. The default folder is in the cache.

    >>> import datasets
    >>> datasets.load_dataset(prepare("sample"), "sample", split="test").num_rows
    54
    """
    corpora = [corpus] if isinstance(corpus, str | Path) else list(dict.fromkeys(corpus))
    if not corpora:
        raise CorefbenchError("Name at least one corpus to prepare.")
    if output is not None and not user_path(output).is_file():
        refuse_unwritable(user_path(output))
    sections = [
        Section(
            _config_name(c),
            built_in(c),
            load_splits(c, data_dir=data_dir, domains=domains, **reading),
        )
        for c in corpora
    ]
    files = _render(sections)
    if output is None:
        # Named by its content, so that a folder that someone is reading never changes.
        folder = cache_folder() / "prepared" / f"{sections[0].name}-{fingerprint([files[_CARD]])}"
        replaced = []
    else:
        folder = user_path(output)
        refuse_input(folder, [c for c in corpora if built_in(c) is None])
        replaced = _files_to_replace(folder, files[_CARD], overwrite=overwrite)
        for name in set(replaced) - files.keys():
            refuse_input(folder / name, [path for s in sections for path in s.golds[0].inputs])

    for name, content in files.items():
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            write_chunks(folder / name, [content])
    for name in replaced:
        if name not in files:
            for successor in (new for new in files if new.startswith(name.rpartition("-")[0])):
                keep_mode(folder / name, folder / successor)
            (folder / name).unlink(missing_ok=True)
    return str(folder.absolute())


def _config_name(corpus: str | Path) -> str:
    """Keep to the characters that are safe in a path, a file pattern and a card."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", Path(corpus).name.split(".")[0]).strip("-") or "corpus"


def _render(sections: list[Section]) -> dict[str, bytes]:
    """Make the folder's files. The card comes last, so that it never names a file not yet there."""
    files: dict[str, bytes] = {}
    configs: dict[str, dict[str, str]] = {}
    for section in sections:
        for rows in get_args(Rows):
            config = section.name if rows == "turns" else f"{section.name}-{rows}"
            if config in configs:
                raise CorefbenchError(f"Two corpora would be the config {config}. Rename one file.")
            configs[config] = {}
            for gold in section.golds:
                split, content = dataset_split(gold), _parquet(gold, rows)
                # `datasets` keys its cache on file names: new content needs a new name.
                name = f"data/{config}/{split}-{fingerprint([content])}.parquet"
                files[name], configs[config][split] = content, name
    return {**files, _CARD: render_card(sections, configs).encode()}


def _parquet(gold: Gold, rows: Rows) -> bytes:
    import pyarrow.parquet as pq

    sink = io.BytesIO()
    pq.write_table(to_table(gold, rows), sink)
    return sink.getvalue()


def _files_to_replace(folder: Path, card: bytes, *, overwrite: bool) -> list[str]:
    """Check that `folder` may be written to, and list the Parquet files of its present card."""
    if folder.exists() and not folder.is_dir():
        raise CorefbenchError(f"{folder} is a file. Name a folder to write to.")
    path = folder / _CARD
    if not path.exists() or (present := path.read_bytes()) == card:
        return []
    if MARK.encode() not in present:
        raise CorefbenchError(f"{path} is not a card that prepare wrote. Choose another folder.")
    refuse_existing(path, overwrite=overwrite)
    return _LISTED_FILE.findall(present.decode(errors="replace"))
