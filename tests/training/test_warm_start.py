"""Training goes on with another seed here. With the same, a fresh encoder is the pretrained one."""

import pytest
import torch

import corefbench
from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.linear_layers import AdaptedLinear, replace_layers
from corefbench.errors import CorefbenchError
from tests.stream import toys
from tests.stream.toys import read_model
from tests.training import tiny

STILL = {"encoder_lr": 0, "head_lr": 0}


def train(recipe, bert, folder, start=None, **settings):
    job = toys.job if recipe == "stream" else tiny.job
    fields = {"warm_start": start, "seed": 5} if start else {}
    settings |= STILL if start else {}
    train_model(job(recipe, bert, folder, epochs=1, settings=settings, **fields))
    return folder


def encoder_weights(folder):
    if folder.name == "span-sr":
        return load_model(folder)._network.encoder.state_dict()
    network = read_model(folder).encoder.network
    replace_layers(network, AdaptedLinear, AdaptedLinear.merged)
    return network.state_dict()


def test_python_may_name_the_folder_as_text(bert, tmp_path):
    start = train("stream", bert, tmp_path / "start")
    job = {"encoder": str(bert), "epochs": 1, "seed": 5, "settings": toys.SMALL | STILL}
    corefbench.train("stream", "sample", tmp_path / "next", warm_start=str(start), **job)
    torch.testing.assert_close(encoder_weights(tmp_path / "next"), encoder_weights(start))


def test_a_span_model_lends_its_encoder_to_a_stream_model(bert, tmp_path):
    start = train("span-sr", bert, tmp_path / "span-sr")
    continued = train("stream", bert, tmp_path / "stream", start)
    torch.testing.assert_close(encoder_weights(continued), encoder_weights(start))


def test_a_span_model_starts_only_from_a_span_model(bert, tmp_path):
    start = train("stream", bert, tmp_path / "stream")
    with pytest.raises(CorefbenchError, match="holds stream, which is not a span model"):
        train("span-sr", bert, tmp_path / "next", start)


@pytest.mark.parametrize("settings", [{"adapter_rank": 0}, {"adapter_rank": 2, "frozen_layers": 1}])
def test_adapters_that_are_no_longer_trained_keep_their_effect(bert, tmp_path, settings):
    start = train("stream", bert, tmp_path / "start", adapter_rank=2)
    continued = train("stream", bert, tmp_path / "next", start, **settings)
    torch.testing.assert_close(encoder_weights(continued), encoder_weights(start))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"encoder_layers": 1}, {}, r"do not fit at .*layer\.1\..*same preset"),
        ({"standardise": True}, {}, "standardise=true"),
        ({}, {"standardise": True}, "standardise=true"),
    ],
)
def test_an_encoder_that_does_not_match_the_start_is_refused(bert, tmp_path, first, second, cause):
    start = train("stream", bert, tmp_path / "start", **first)
    with pytest.raises(CorefbenchError, match=cause):
        train("stream", bert, tmp_path / "next", start, **second)
