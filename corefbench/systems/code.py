"""Hashes what can be seen of a system's code and weights, to tell whether they have changed."""

import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from mmap import ACCESS_READ, mmap
from pathlib import Path

import msgspec

from corefbench.credentials import is_secret, public_setting
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.source import MIB

SCRIPTS = {".py", ".pl", ".pm", ".js", ".mjs", ".ts", ".rb", ".sh", ".R", ".jl", ".php", ".jar"}
_DATA = {
    *(".txt", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".tsv", ".md"),
    *(".pkl", ".joblib", ".npy", ".npz", ".pt", ".pth", ".bin", ".safetensors", ".onnx", ".gguf"),
}
"""Of word lists, prompts, settings and weights."""
_READ_WHOLE = 16 * MIB
_SAMPLES = 256


def files_fingerprint(paths: Iterable[Path], *others: str, times: bool = True) -> str:
    """Cover these files, `others`, and corefbench itself with its ready weights."""
    contents = (_contents(path, times=times) for path in {*paths})
    return fingerprint([_own_code(), *contents, *map(str.encode, others)])


def scripts_beside(script: Path) -> list[Path]:
    """What it is likely to import, at any time and in any language, and the data that it names."""
    near = [path for pattern in ("*", "*/*") for path in script.parent.glob(pattern)]
    scripts = [path for path in near if path.suffix in SCRIPTS]
    data = [path for path in {*near, *Path().glob("*")} if path.suffix.lower() in _DATA]
    text = b"".join(map(_contents, scripts)) if data else b""
    return [*scripts, *(path for path in data if os.fsencode(path.name) in text)]


def python_fingerprint(system: object, described: str, *, is_named: bool) -> str | None:
    """Cover the user's modules, the installed versions, and the system's plain attributes.

    None for an object that has no source file, or holds more than plain values, such as a model.
    """
    try:
        source, attributes = Path(inspect.getfile(type(system))), [*vars(system).items()]
    except (OSError, TypeError):
        return None
    parts = [described]
    for name, value in attributes:
        try:
            text = msgspec.json.encode(value, order="deterministic").decode()
        except (TypeError, ValueError, RecursionError):
            if not is_named:
                return None
        else:
            parts += [] if is_secret(name, text) else [f"{name}={public_setting(text)}"]
    parts += {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
    return files_fingerprint([*scripts_beside(source), *_user_modules()], *parts)


def _user_modules() -> Iterator[Path]:
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "scripts")]
    libraries += [*site.getsitepackages(), site.getusersitepackages()]
    for name, module in [*sys.modules.items()]:
        # A lazy module would import something for any other look-up.
        file = inspect.getattr_static(module, "__file__", None)
        is_ours = name.partition(".")[0] == "corefbench"
        if isinstance(file, str) and not (is_ours or file.startswith(tuple(libraries))):
            yield Path(file)


@cache
def _own_code() -> bytes:
    specs = map(find_spec, ["corefbench", "corefbench.baselines"])
    folders = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    paths = {path.resolve() for folder in folders for path in folder.rglob("*.*")}
    return fingerprint(_contents(path) for path in paths if path.suffix != ".pyc").encode()


def _contents(path: Path, *, times: bool = True) -> bytes:
    """A large file goes by its size and `times`, so a copy counts as changed. Or by samples."""
    with suppress(OSError):
        if (stat := path.stat()).st_size > _READ_WHOLE:
            if times:
                return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}".encode()
            with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as whole:
                starts = range(0, len(whole), len(whole) // _SAMPLES)
                return b"%d" % len(whole) + b"".join(whole[at : at + 64] for at in starts)
        if path.is_file():
            return ascii(path.name).encode() + path.read_bytes()
    return b""
