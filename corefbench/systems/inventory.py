"""What can run here by name, and what each system needs."""

import inspect
from pkgutil import resolve_name

from msgspec import Struct

from corefbench import plugins
from corefbench.credentials import public_options
from corefbench.errors import CorefbenchError, warn
from corefbench.systems.loading import BUILT_IN, EXTRAS, TRAINED, reference_of
from corefbench.systems.python import find_target, keywords_of


class SystemStatus(Struct, frozen=True, kw_only=True):
    summary: str
    source: str
    """`built in`, or the package that offers it."""
    extra: str | None = None
    """The extra of corefbench that it needs."""
    problem: str | None = None
    """What keeps it from running here."""
    options: dict[str, str | None] = {}
    """Each with its default, which is empty if it has none, and None if it must be given."""


def list_systems() -> dict[str, SystemStatus]:
    """Describe the built-in systems, those of plug-ins, and the recipes to train. None is loaded.

    >>> list_systems()["rules"].problem is None
    True
    """
    sources = dict.fromkeys(BUILT_IN, "built in")
    for name, entries in plugins.offered(plugins.SYSTEMS).items():
        packages = ", ".join(map(plugins.package_of, entries))
        if sources.setdefault(name, packages) != packages:
            warn(f"{packages} offers {name!r}, a built-in name. Run it as {entries[0].value}.")
    systems = {name: _status(name, source) for name, source in sources.items()}
    untrained = SystemStatus(
        summary="A recipe, whose model runs by the name of its folder.",
        source="built in",
        extra="baselines",
        problem="needs `corefbench train`",
    )
    recipes = resolve_name(TRAINED["recipes"])
    return systems | {recipe: untrained for recipe in recipes if recipe not in systems}


def _status(name: str, source: str) -> SystemStatus:
    extra = EXTRAS.get(name)
    problem = f"needs the extra `{extra.name}`" if extra and extra.missing else None
    try:
        target = find_target(reference_of(name))
    except CorefbenchError as error:
        problem = problem or str(error).splitlines()[0]
        return SystemStatus(summary="", source=source, extra=extra and extra.name, problem=problem)
    keywords = keywords_of(target) or {}
    defaults = public_options({n: _as_typed(p.default) for n, p in keywords.items()})
    return SystemStatus(
        summary=inspect.cleandoc(target.__doc__ or "").partition("\n")[0],
        source=source,
        extra=extra and extra.name,
        problem=problem,
        options={n: None if p.default is p.empty else defaults[n] for n, p in keywords.items()},
    )


def _as_typed(default: object) -> str:
    if isinstance(default, bool):
        return str(default).lower()
    return str(default) if isinstance(default, str | int | float) else ""
