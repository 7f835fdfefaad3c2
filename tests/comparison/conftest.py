import pytest

from corefbench.loaders import load_gold
from tests.comparison.systems import write_predictions


@pytest.fixture(scope="session")
def gold():
    return load_gold("sample", "train")


@pytest.fixture(scope="session")
def files(gold, tmp_path_factory):
    """Systems that get a known share of the gold's mentions wrong."""
    folder = tmp_path_factory.mktemp("systems")
    noise = {"perfect": 0, "good": 0.15, "good2": 0.15, "good3": 0.15, "poor": 0.6}
    return {
        name: write_predictions(folder / f"{name}.jsonl", gold, share, seed=seed)
        for seed, (name, share) in enumerate(noise.items())
    }
