import shutil

import pytest
import torch

from corefbench.baselines.recipes import train_model
from corefbench.baselines.stream import torch_loading
from corefbench.baselines.stream.linear_layers import AdaptedLinear, replace_layers
from corefbench.baselines.stream.stored import StoredModel
from corefbench.baselines.training.encoders import pretrained_encoder
from corefbench.errors import CorefbenchError
from scripts.ready_weights import write_trained_part
from tests.stream import toys
from tests.stream.toys import read_model


@pytest.fixture(scope="module")
def adapted(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    settings = {"adapter_rank": 2, "frozen_layers": 1, "standardise": True}
    train_model(toys.job("stream", bert, folder, settings=settings))
    return folder


def encode(model):
    return model.encoder(model.new_window(1).extend([[7, 8, 9], [10, 11]]))


def test_merged_adapters_compute_the_same_and_have_changed_the_encoder(adapted, bert):
    model = read_model(adapted)
    model.encoder.schemes.weight.data.zero_()
    model.encoder.standardiser = None
    apart = encode(model)
    replace_layers(model.encoder, AdaptedLinear, AdaptedLinear.merged)
    assert not any(isinstance(module, AdaptedLinear) for module in model.modules())
    torch.testing.assert_close(encode(model), apart)
    assert not torch.allclose(apart, encode(toys.untrained(bert)), atol=1e-4)


def read_part(path, encoder):
    return torch_loading.read_model(StoredModel.of_trained_part(path, encoder))


def test_the_trained_part_and_the_pretrained_encoder_make_the_whole_model(adapted, bert, tmp_path):
    write_trained_part(adapted, tmp_path / "part")
    model = read_part(tmp_path / "part", bert)
    expected = read_model(adapted).state_dict()
    torch.testing.assert_close(model.state_dict(), expected, rtol=1e-3, atol=1e-6)


def test_an_encoder_with_other_weights_is_refused(adapted, bert, tmp_path):
    write_trained_part(adapted, tmp_path / "part")
    encoder = pretrained_encoder(str(bert))
    encoder.network.encoder.layer[-1].output.dense.bias.data += 0.1
    encoder.network.save_pretrained(other := shutil.copytree(bert, tmp_path / "other"))
    with pytest.raises(CorefbenchError, match="has other weights"):
        read_part(tmp_path / "part", other)


@pytest.mark.slow
def test_a_fully_tuned_model_has_no_small_part_to_ship(trained, tmp_path):
    with pytest.raises(CorefbenchError, match="has changed its encoder"):
        write_trained_part(trained("stream"), tmp_path / "part")


def test_the_top_layers_can_be_left_out(bert):
    assert len(toys.untrained(bert, encoder_layers=1).encoder.network.encoder.layer) == 1
