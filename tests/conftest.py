import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from corefbench.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def _real(variable, relative=""):
    """Find other people's data. Without it a test skips, except in CI, where it fails."""
    root = os.environ.get(variable)
    if root and (Path(root) / relative).exists():
        return (Path(root) / relative).resolve()
    reason = f"needs {relative or 'real data'} in ${variable}"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def real_data():
    """`real_data("friends")` is that corpus's folder of source files."""
    return lambda relative="": _real("COREFBENCH_TEST_DATA", relative)


@pytest.fixture(scope="session")
def real_extra():
    return lambda relative="": _real("COREFBENCH_TEST_EXTRA", relative)


@pytest.fixture(scope="session")
def scorer_cases():
    return _real("COREFBENCH_TEST_SCORER_CASES", "cases.json").parent


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep every test away from the user's data and caches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COREFBENCH_DATA", raising=False)
        patch.setenv("COREFBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_DATASETS_CACHE", str(tmp_path_factory.mktemp("datasets")))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("COREFBENCH_OFFLINE", "1")
        yield


@pytest.fixture
def cli(capsys):
    """`cli("eval", path)` runs a command in this process and gives `status`, `out` and `err`."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


def pytest_collection_modifyitems(items):
    """Real data is slow to load, and so is torch."""
    for item in items:
        loads_torch = item.path.parent.name in ("pair", "reg", "span", "stream", "training")
        if loads_torch or {"real_data", "real_extra"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)
        if {"real_extra", "scorer_cases"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.extra)
        if sys.platform == "win32" and item.get_closest_marker("posix"):
            item.add_marker(pytest.mark.skip("needs POSIX"))


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test ids: gzip's hold the time, and workers must agree on the ids."""
    return argname if isinstance(val, bytes) else None
