"""The papers' own figures. They come with no predictions, so they are never ranked."""

from importlib import resources

import msgspec


class Reported(msgspec.Struct, frozen=True, kw_only=True):
    task: str
    corpora: list[str]
    source: str
    note: str
    columns: list[str]
    systems: dict[str, list[str]]
    """Percentages as printed, one for each column."""


def reported_figures() -> list[Reported]:
    content = resources.files(__package__).joinpath("data", "reported.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, list[Reported]])["reported"]
