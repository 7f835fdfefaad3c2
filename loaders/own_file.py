"""A user's own corpus: one file in any format that we read, recognised by its content."""

import re
from pathlib import Path

from corefbench.loaders.friends import read_friends
from corefbench.loaders.mudoco import read_mudoco
from corefbench.loaders.plain import read_bytes
from corefbench.schema import Dialogue

# Keys are looked for rather than parsed, so that a broken file gets its own reader's message.
_FRIENDS_KEY = re.compile(rb'"episodes"\s*:\s*\[')
_MUDOCO_KEY = re.compile(rb'"dialogs"\s*:\s*\{')
_HEAD_BYTES = 4096


def read_own_file(path: Path) -> list[Dialogue]:
    head = read_bytes(path).lstrip()[:_HEAD_BYTES]
    if head.startswith(b"{") and _FRIENDS_KEY.search(head):
        return read_friends(path, path.name)
    if head.startswith(b"{") and _MUDOCO_KEY.search(head):
        return read_mudoco([path], path.name, None)
    from corefbench.formats import read_dialogues

    return read_dialogues(path)
