import random

import torch

from corefbench.baselines.recipes import train_model
from corefbench.baselines.stream.passages import Epochs
from tests.stream import toys
from tests.stream.toys import read_model


def test_a_saved_model_gives_its_head_centred_states_of_one_spread(roberta, tmp_path):
    settings = {"standardise": True, "encoder_lr": 0, "head_lr": 0, "batch_pieces": 10_000}
    train_model(toys.job("stream", roberta, tmp_path, epochs=1, settings=settings))
    model = read_model(tmp_path)
    (batch,) = Epochs(toys.DIALOGUES, model.settings, model.new_reader).batches(random.Random(1))
    spread, mean = torch.std_mean(model.encode_passages(batch), dim=0, correction=0)
    torch.testing.assert_close(mean, torch.zeros_like(mean), atol=1e-4, rtol=0)
    torch.testing.assert_close(spread, torch.full_like(spread, 0.5))
