"""A user's own corpus: one file in any format that we read, recognised by its content."""

import re
from pathlib import Path

from corefbench.formats import read_dialogues
from corefbench.formats.source import read_blocks
from corefbench.loaders.friends import read_friends
from corefbench.loaders.ldc_coref import read_coref_files
from corefbench.loaders.mudoco import read_mudoco
from corefbench.schema import Dialogue

# Keys are looked for rather than parsed, so that a broken file gets its own reader's message.
_FRIENDS = re.compile(rb'\{.*"episodes"\s*:\s*\[', re.DOTALL)
_MUDOCO = re.compile(rb'\{.*"dialogs"\s*:\s*\{', re.DOTALL)
_LDC_COREF = re.compile(rb"<DOC\b", re.IGNORECASE)
_HEAD_BYTES = 4096


def read_own_file(path: Path, *, skip_unsupported: bool = False) -> list[Dialogue]:
    # A pipe can be read only once, so it is left to the formats that need no first look.
    head = next(read_blocks(path), b"").lstrip()[:_HEAD_BYTES] if path.is_file() else b""
    if _FRIENDS.match(head):
        return read_friends(path, path.name)
    if _MUDOCO.match(head):
        return read_mudoco([path], path.name, None)
    if _LDC_COREF.match(head):
        return read_coref_files({path: ""}, path.name)
    return read_dialogues(path, skip_unsupported=skip_unsupported)
