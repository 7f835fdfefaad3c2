"""Names and phrases that fill the slots of training dialogues. They are model-written."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def word_lists() -> dict[str, list[str]]:
    text = (Path(__file__).with_name("data") / "word-lists.toml").read_text(encoding="utf-8")
    return {
        name: " ".join(items.split()).split(", ") for name, items in tomllib.loads(text).items()
    }
