import pytest
import torch

from corefbench.baselines.recipes import load_model
from corefbench.baselines.stream.linear_layers import PackedLinear, can_pack, replace_layers
from tests.stream import toys

needs_kernels = pytest.mark.skipif(not can_pack(), reason="torch has no FBGEMM for this CPU")


def is_packed(resolver):
    return any(isinstance(module, PackedLinear) for module in resolver._model.modules())


@needs_kernels
@torch.no_grad()
def test_packed_turn_by_turn_equals_one_pass_with_rounded_weights(bert):
    model = toys.untrained(bert)
    turns = [t.pieces for t in map(model.new_reader().read, toys.utterances(toys.AWKWARD))]
    for module in model.encoder.modules():
        if isinstance(module, torch.nn.Linear):
            module.bias.normal_()
            module.weight.copy_(module.weight.half())
    at_once = model.encoder(model.new_window(1).extend(turns))
    replace_layers(model.encoder, torch.nn.Linear, PackedLinear)
    window = model.new_window(1)
    singly = [model.encoder(window.extend([turn])) for turn in turns]
    torch.testing.assert_close(torch.cat(singly), at_once)


@needs_kernels
def test_packing_is_the_default_on_a_cpu_and_keeps_the_answers(trained):
    packed = load_model(trained("stream"), {"device": "cpu"})
    plain = load_model(trained("stream"), {"device": "cpu", "packed": "false"})
    assert (is_packed(packed), is_packed(plain)) == (True, False)
    for turns in map(toys.utterances, toys.DIALOGUES):
        assert toys.answers(packed, turns) == toys.answers(plain, turns)


def test_a_torch_without_the_kernels_runs_the_plain_layers(trained, monkeypatch):
    def refuse(*_):
        raise RuntimeError("Didn't find engine for operation")

    monkeypatch.setattr(torch.ops.quantized, "linear_prepack_fp16", refuse, raising=False)
    resolver = load_model(trained("stream"), {"device": "cpu"})
    assert not is_packed(resolver)
    assert all(toys.answers(resolver, toys.utterances(toys.DIALOGUES[0])))


@needs_kernels
def test_a_packed_model_runs_under_the_callers_autocast(trained):
    resolver = load_model(trained("stream"), {"device": "cpu"})
    turns = toys.utterances(toys.DIALOGUES[0])
    expected = toys.answers(resolver, turns)
    with torch.autocast("cpu", torch.bfloat16):
        assert toys.answers(resolver, turns) == expected
