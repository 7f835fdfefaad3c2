"""The systems and corpora that installed packages offer through entry points."""

from typing import TYPE_CHECKING

from corefbench.errors import CorefbenchError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

SYSTEMS = "corefbench.systems"
CORPORA = "corefbench.corpora"


def offered(group: str) -> dict[str, list["EntryPoint"]]:
    """Each name with its entries, of which none is imported."""
    from importlib.metadata import entry_points  # A built-in name need not wait for it.

    entries: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        entries.setdefault(entry.name, []).append(entry)
    return entries


def find_plugin(group: str, name: str) -> "EntryPoint | None":
    entries = offered(group).get(name, [])
    if len({entry.value for entry in entries}) > 1:
        packages = " and ".join(sorted(map(package_of, entries)))
        raise CorefbenchError(f"{packages} each offer {name!r} in {group}. Uninstall one.")
    return entries[0] if entries else None


def package_of(entry: "EntryPoint") -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module
