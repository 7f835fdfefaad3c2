import functools

import pytest

from corefbench.baselines.recipes import train_model
from tests.training import tiny


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return tiny.save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def trained(bert, tmp_path_factory):
    """`trained(recipe)` is the folder of a model that has learnt the toy dialogues by heart."""

    @functools.cache
    def train(recipe):
        folder = tmp_path_factory.mktemp(recipe)
        warm_start = train("span-sr") if "-or" in recipe else None
        settings = {"dropout": 0, "validate_every": 100, "checkpoint_minutes": 100}
        epochs = 25 if warm_start else 50
        train_model(
            tiny.job(recipe, bert, folder, epochs=epochs, warm_start=warm_start, settings=settings)
        )
        return folder

    return train
