"""Loads a system from `module:name` or `file.py:name`."""

import importlib
import importlib.util
import inspect
import operator
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from inspect import Parameter
from pathlib import Path
from types import ModuleType
from typing import Any

from corefbench.errors import CorefbenchError, argument
from corefbench.systems.code import files_fingerprint, scripts_beside
from corefbench.systems.faults import faults_at

_folders: dict[Path, str] = {}
"""Those of the files loaded so far, each with the fingerprint that its scripts had."""


def load_reference(reference: str, options: Mapping[str, str], name: str | None = None) -> object:
    """Call the class or factory with `options` as keywords. Any other object is used as it is.

    `name` is what messages call it.
    """
    name = name or reference
    target = find_target(reference, name)
    check_options(target, options, name)
    with loading(name):
        return target(**options) if _is_factory(target) else target


def find_target(reference: str, name: str | None = None) -> Any:
    source, _, attribute = reference.rpartition(":")
    with loading(name or reference):
        module = _import_file(Path(source)) if source.endswith(".py") else _import(source)
        try:
            return operator.attrgetter(attribute)(module)
        except AttributeError:
            raise CorefbenchError(f"{source} defines no {attribute!r}.") from None


def keywords_of(target: Any) -> dict[str, Parameter] | None:
    """The options that `target` names. None if it is no factory, or does not tell."""
    parameters = _parameters(target) if _is_factory(target) else None
    return parameters and {
        name: p
        for name, p in parameters.items()
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }


def accepts(target: Any, option: str) -> bool:
    if not _is_factory(target):
        return False
    parameters = _parameters(target)
    return parameters is None or any(
        name == option or p.kind is p.VAR_KEYWORD for name, p in parameters.items()
    )


def check_options(target: Any, options: Mapping[str, str], name: str) -> None:
    if options and not _is_factory(target):
        raise CorefbenchError(f"{name} is an object, which takes no {argument('options')}.")
    keywords = keywords_of(target) or {}
    if unknown := [key for key in options if not accepts(target, key)]:
        known = ", ".join(keywords) or "none"
        raise CorefbenchError(f"{name} has no option {unknown[0]!r}. It has {known}.")
    required = [key for key, parameter in keywords.items() if parameter.default is parameter.empty]
    if absent := {key: "..." for key in required if key not in options}:
        raise CorefbenchError(f"{name} needs {argument('options', absent)}.")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Run a system's set-up: its prints stay off stdout, and its secrets out of its errors."""
    with faults_at(f"cannot load {name}"), redirect_stdout(sys.stderr):
        yield


def _is_factory(target: object) -> bool:
    return inspect.isclass(target) or (callable(target) and not hasattr(target, "step"))


def _parameters(factory: Any) -> dict[str, Parameter] | None:
    try:
        return dict(inspect.signature(factory, follow_wrapped=False).parameters)
    except (TypeError, ValueError):
        return None


def module_file(name: str) -> str:
    """Where a module's source is, without running it. Empty if there is none."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or ""
    _search_here()
    spec = importlib.util.find_spec(name)
    return (spec and spec.origin) or ""


def _import(name: str) -> ModuleType:
    _search_here()
    return importlib.import_module(name)


def _search_here() -> None:
    # `python -m` looks in the current folder; an installed command does not by itself.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def _import_file(path: Path) -> ModuleType:
    # A file called random.py must not replace the module of that name.
    name = f"_corefbench_plugin_{path.stem}" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise CorefbenchError(f"there is no file {path}.")
    _import_from(path.resolve().parent, files_fingerprint(scripts_beside(path)))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_from(folder: Path, code: str) -> None:
    """For `import model`, Python would give that of another folder, or of before an edit."""
    sys.path.insert(0, str(folder))
    others = {other for other, old in _folders.items() if (other, old) != (folder, code)}
    _folders[folder] = code
    names = {name.partition(".")[0] for name in [*sys.modules]} - {"__main__", "corefbench"}
    for name in names if others else ():
        if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
            module = sys.modules.get(name)
            places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
            if any(Path(place).resolve().parent in others for place in places if place):
                for loaded in [n for n in sys.modules if n.partition(".")[0] == name]:
                    del sys.modules[loaded]
