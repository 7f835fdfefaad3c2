import shutil

import pytest

from tests.leaderboard.folders import submit


@pytest.fixture(scope="session")
def _valid(tmp_path_factory):
    return submit(tmp_path_factory.mktemp("valid") / "mine")


@pytest.fixture
def folder(_valid, tmp_path):
    """A valid submission, to be spoiled."""
    return shutil.copytree(_valid, tmp_path / "submissions" / "mine")
