"""The systems of a benchmark: what each is called, and which options it gets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from corefbench.credentials import is_secret, public_setting, register_secrets
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.systems.command import CommandResolver
from corefbench.systems.identity import code_fingerprint, source_fingerprint
from corefbench.systems.loading import header_fields, takes_option

Systems: TypeAlias = Mapping[str, object] | Sequence[object]


@dataclass(frozen=True)
class Entrant:
    label: str
    system: object
    """An object, or what `load_system` takes."""
    options: dict[str, str] = field(default_factory=dict)

    @property
    def is_named(self) -> bool:
        return isinstance(self.system, str | Path)

    def header_fields(self) -> dict[str, object]:
        """What its files must say of it, as far as that is known without loading it."""
        if isinstance(self.system, str | Path):
            named = header_fields(self.system, self.options)
            return named | {"code": source_fingerprint(self.system, self.options)}
        return {"system": _own_name(self.system), "code": code_fingerprint(self.system)}


def entrants(systems: Systems, options: Mapping[str, str]) -> list[Entrant]:
    """In a sequence, a string may be `LABEL=SYSTEM`. An option's key may be `LABEL.KEY`."""
    if isinstance(systems, Mapping):
        chosen = [Entrant(label, system) for label, system in systems.items()]
    else:
        chosen = [*map(_labelled, [systems] if isinstance(systems, str | Path) else systems)]
    if not chosen:
        raise CorefbenchError("name the systems to run, such as `rules`.")
    # The bare keys come first, so that one with a label wins.
    for key, value in sorted(options.items(), key=lambda option: "." in option[0]):
        label, _, name = key.rpartition(".")
        for entrant in _receivers(chosen, label, name):
            entrant.options[name] = value
    return chosen


def repeated(names: Iterable[str]) -> str | None:
    """Letter case does not tell files apart everywhere."""
    return next((name for name, n in Counter(map(str.casefold, names)).items() if n > 1), None)


def _labelled(system: object) -> Entrant:
    if not isinstance(system, str) or Path(system).is_dir():
        return Entrant(_own_name(system), system)
    label, _, named = system.partition("=")
    is_labelled = label and named and not Path(system.rpartition(":")[0]).is_file()
    if is_labelled and is_secret(label, named) and ":" not in named:
        register_secrets({label: named})  # It may be an option whose flag was forgotten.
    return Entrant(label, named) if is_labelled else Entrant(system, system)


def _own_name(system: object) -> str:
    if isinstance(system, CommandResolver):
        return public_setting(system.line)
    return str(Path(system)) if isinstance(system, str | Path) else type(system).__name__


def _receivers(chosen: Sequence[Entrant], label: str, name: str) -> list[Entrant]:
    named = [entrant for entrant in chosen if entrant.is_named]
    if label:
        if found := [entrant for entrant in named if entrant.label == label]:
            return found
        raise CorefbenchError(
            f"{argument('options')} {label}.{name} is for {excerpt(label)}, which is not one of "
            f"{', '.join(entrant.label for entrant in named) or 'the systems that take options'}."
        )
    if found := [e for e in named if len(named) == 1 or takes_option(str(e.system), name)]:
        return found
    raise CorefbenchError(
        f"no system is known to take the option {excerpt(name)}. To give it to one, write its name "
        f"first, as in {argument('options', {f'SYSTEM.{name}': '...'})}."
    )
