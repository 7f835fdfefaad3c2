"""Loads a system from `module:name` or `file.py:name`."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from corefbench.errors import CorefbenchError, argument
from corefbench.systems.calls import describe


def load_reference(reference: str, options: Mapping[str, str]) -> object:
    """Call the class or factory with `options` as keywords. Any other object is used as it is."""
    source, _, name = reference.rpartition(":")
    try:
        with redirect_stdout(sys.stderr):
            module = _import_file(Path(source)) if source.endswith(".py") else _import(source)
            if not hasattr(module, name):
                raise CorefbenchError(f"{source} defines no {name!r}.")
            target = getattr(module, name)
            is_factory = inspect.isclass(target) or (
                callable(target) and not hasattr(target, "step")
            )
            if options and not is_factory:
                raise CorefbenchError(
                    f"{reference} is an object, which takes no {argument('options')}."
                )
            return target(**options) if is_factory else target
    except (CorefbenchError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise CorefbenchError(f"cannot load {reference}: {describe(error)}") from error


def _import(name: str) -> ModuleType:
    # `python -m` looks in the current folder; an installed command does not by itself.
    sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    # A file called random.py must not replace the module of that name.
    name = f"_corefbench_plugin_{path.stem}" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise CorefbenchError(f"there is no file {path}.")
    sys.path.insert(0, str(path.resolve().parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
