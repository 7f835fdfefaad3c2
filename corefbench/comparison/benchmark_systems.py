"""The systems of a benchmark: what each is called, and which options it gets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from corefbench.credentials import is_secret, register_secrets
from corefbench.errors import CorefbenchError, argument, excerpt
from corefbench.systems.loading import find_system, takes_option
from corefbench.systems.spec import spec_of

Systems: TypeAlias = Mapping[str, object] | Sequence[object]


def labelled_systems(systems: Systems, options: Mapping[str, str]) -> list[tuple[str, object]]:
    """In a sequence, a string may be `LABEL=SYSTEM`. An option's key may be `LABEL.KEY`."""
    if isinstance(systems, Mapping):
        chosen = [*systems.items()]
    else:
        chosen = [*map(_labelled, [systems] if isinstance(systems, str | Path) else systems)]
    if not chosen:
        raise CorefbenchError("name the systems to run, such as `rules`.")
    named = {label: str(system) for label, system in chosen if isinstance(system, str | Path)}
    given: dict[str, dict[str, str]] = {label: {} for label in named}
    # The bare keys come first, so that one with a label wins.
    for key, value in sorted(options.items(), key=lambda option: "." in option[0]):
        label, _, name = key.rpartition(".")
        for receiver in _receivers(named, label, name):
            given[receiver][name] = value
    return [(label, find_system(system, given.get(label))) for label, system in chosen]


def repeated(names: Iterable[str]) -> str | None:
    """Letter case does not tell files apart everywhere."""
    return next((name for name, n in Counter(map(str.casefold, names)).items() if n > 1), None)


def _labelled(system: object) -> tuple[str, object]:
    if not isinstance(system, str | Path):
        return spec_of(system).name, system
    if isinstance(system, Path) or Path(system).is_dir():
        return str(Path(system)), system
    label, _, named = system.partition("=")
    is_labelled = label and named and "/" not in label
    if is_labelled and is_secret(label, named) and ":" not in named:
        register_secrets({label: named})  # It may be an option whose flag was forgotten.
    return (label, named) if is_labelled else (system, system)


def _receivers(named: Mapping[str, str], label: str, name: str) -> list[str]:
    if label in named:
        return [label]
    if label:
        raise CorefbenchError(
            f"{argument('options')} {label}.{name} is for {excerpt(label)}, which is not one of "
            f"{', '.join(named) or 'the systems that take options'}."
        )
    if found := [each for each in named if len(named) == 1 or takes_option(named[each], name)]:
        return found
    raise CorefbenchError(
        f"no system is known to take the option {excerpt(name)}. To give it to one, write its name "
        f"first, as in {argument('options', {f'SYSTEM.{name}': '...'})}."
    )
