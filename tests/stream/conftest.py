import functools

import pytest

from corefbench.baselines.recipes import train_model
from tests.stream import toys
from tests.training import tiny


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return tiny.save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def roberta(tmp_path_factory):
    return tiny.save_roberta(tmp_path_factory.mktemp("roberta"))


@pytest.fixture(scope="session")
def trained(bert, tmp_path_factory):
    """`trained(recipe)` is the folder of a model that has learnt the toy dialogues by heart."""

    @functools.cache
    def train(recipe):
        folder = tmp_path_factory.mktemp(recipe)
        train_model(toys.job(recipe, bert, folder, epochs=40))
        return folder

    return train
