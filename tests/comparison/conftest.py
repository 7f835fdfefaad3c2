import pytest

from corefbench.loaders import load_gold
from tests.builders import write_predictions


@pytest.fixture(scope="session")
def gold():
    return load_gold("sample")


@pytest.fixture(scope="session")
def files(gold, tmp_path_factory):
    folder = tmp_path_factory.mktemp("systems")
    noise = {"perfect": 0, "good": 0.2, "poor": 0.6}
    return {name: write_predictions(folder / f"{name}.jsonl", gold, n) for name, n in noise.items()}
