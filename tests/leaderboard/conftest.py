import shutil

import pytest
from msgspec.structs import replace

from corefbench.loaders.registry import BUILT_IN
from tests.leaderboard.folders import submit


@pytest.fixture(scope="session")
def _valid(tmp_path_factory):
    return submit(tmp_path_factory.mktemp("valid") / "mine")


@pytest.fixture
def folder(_valid, tmp_path):
    """A valid submission, to be spoiled."""
    return shutil.copytree(_valid, tmp_path / "submissions" / "mine")


@pytest.fixture
def ranked(monkeypatch):
    """The names of two corpora that are ranked, with the dialogues of `sample`."""
    names = ["first", "second"]
    for name in names:
        monkeypatch.setitem(BUILT_IN, name, replace(BUILT_IN["sample"], name=name, rankable=True))
    return names
