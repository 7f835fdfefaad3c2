"""Reading a stored model into torch, to train it further or to run it on a GPU."""

import torch

from corefbench.baselines.stream.linear_layers import FrozenLinear, replace_layers
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.stored import StoredModel
from corefbench.baselines.training.encoders import Encoder, empty_encoder
from corefbench.baselines.training.weights import as_tensors, load_weights


def read_model(stored: StoredModel, encoder: Encoder | None = None) -> StreamModel:
    with torch.random.fork_rng(devices=[]):  # Building it draws from the caller's seed.
        encoder = encoder or empty_encoder(stored.encoder)
        model = StreamModel(encoder, stored.settings, names=stored.sees_names)
    load_weights(model.state_dict(), as_tensors(stored.arrays()), stored.weights.parent)
    return model.eval()


def inference_model(stored: StoredModel, device: torch.device) -> StreamModel:
    """It can no longer be trained or saved."""
    model = read_model(stored)
    replace_layers(model, FrozenLinear, FrozenLinear.merged)
    return model.requires_grad_(False).to(device)
