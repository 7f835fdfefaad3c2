import pytest
import torch

from corefbench.baselines.pair.context import ContextEncoder, Passage
from corefbench.baselines.pair.features import candidates
from corefbench.baselines.training.encoders import pretrained_encoder
from tests.builders import marked, utterances


@pytest.fixture(scope="module")
def encoder(bert):
    return ContextEncoder(pretrained_encoder(str(bert)))


def read(encoder, *lines):
    turns = utterances(marked(*lines))
    return encoder.read([Passage(turns, candidates(turns[-1]))])[0]


def test_a_mention_has_its_own_vector_its_heads_and_its_turns(encoder):
    found = read(encoder, "user: call Kim", "system: the=1/d cats=c/Ec called")
    words = ["[CLS]", "call", "Kim", "[SEP]", "the", "cat", "##s", "called", "[SEP]"]
    pieces = torch.tensor([encoder.encoder.tokenizer.convert_tokens_to_ids(words)])
    layers = encoder.network(pieces, output_hidden_states=True).hidden_states
    states = (layers[1] + layers[2])[0] / 2
    the, cats, turn = states[4], states[5:7].mean(0), states[4:8].mean(0)
    torch.testing.assert_close(
        found.flatten(0, 1), torch.stack([the, cats, turn, cats, cats, turn])
    )


def test_a_turn_longer_than_the_encoder_is_read_in_pieces_and_without_context(encoder):
    long = "system: I=i/Pp " + "no " * 150 + "Kim=k/P"
    found = read(encoder, "user: call Kim", long)
    assert found.shape == (2, 3, 32)
    torch.testing.assert_close(found, read(encoder, long))
