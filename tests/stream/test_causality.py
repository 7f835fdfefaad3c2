"""Training in one pass is sound only if it computes what running turn by turn does."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from corefbench.baselines.stream.passages import make_passages, teacher_force
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.stream.window import Window
from tests.stream import toys
from tests.training import tiny


def record(module, action):
    outputs = []

    def keep(_, __, output):
        outputs.append(output)

    with module.register_forward_hook(keep):
        action()
    return outputs


def train_on(model, dialogue):
    return lambda: model(make_passages(dialogue, model.new_reader, 10_000))


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_encoder_computes_what_the_library_does_under_a_turn_causal_mask(kind, request):
    encoder = toys.untrained(request.getfixturevalue(kind)).encoder
    states = encoder(Window(32, 8, 2).extend([[7, 8, 9], [10, 11], [12]]))
    turns = torch.tensor([0, 1, 1, 1, 2, 2, 3])
    mask = torch.where(turns[:, None] >= turns, 0.0, -torch.inf)[None, None]
    expected = encoder.network(torch.tensor([[2, 7, 8, 9, 10, 11, 12]]), attention_mask=mask)
    torch.testing.assert_close(states, expected.last_hidden_state[0, 1:])


@pytest.mark.parametrize(("kind", "context"), [("bert", 12), ("bert", 0), ("roberta", 16)])
@pytest.mark.parametrize("part", ["encoder", "detector"])
def test_cached_scores_equal_those_of_one_pass_across_restarts(kind, context, part, request):
    model = toys.untrained(request.getfixturevalue(kind), context=context)
    turns = toys.utterances(toys.AWKWARD)
    pieces = [turn.pieces for turn in map(model.new_reader().read, turns)]
    assert len(model.new_window(1).extend(pieces)) > 5
    module = getattr(model, part)
    (at_once,) = record(module, train_on(model, toys.AWKWARD))
    singly = record(module, lambda: toys.answers(StreamResolver(model, Options()), turns))
    assert len(singly) == len(turns)
    torch.testing.assert_close(torch.cat(singly), at_once.detach())


def test_link_scores_in_use_equal_those_in_training_across_restarts(trained):
    # This model's answers are the gold, so both ways of running it have the same history.
    resolver = toys.in_torch(trained("stream"))
    model = resolver._model
    for dialogue in tiny.DIALOGUES:
        turns = toys.utterances(dialogue)
        pieces = [turn.pieces for turn in map(model.new_reader().read, turns)]
        assert len(model.new_window(1).extend(pieces)) > (dialogue is not tiny.DIALOGUES[2])
        (at_once,) = record(model.linker, train_on(model, dialogue))
        singly = record(model.linker, lambda turns=turns: toys.answers(resolver, turns))
        joined = [*map(torch.cat, zip(*singly, strict=True))]
        torch.testing.assert_close(joined, [*at_once], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("part", ["detector", "linker"])
def test_later_turns_change_no_earlier_score_in_training(bert, part):
    model = toys.untrained(bert)
    module, start = getattr(model, part), tiny.SCRIPTS[0][:2]
    (alone,) = record(module, train_on(model, tiny.dialogue(start)))
    for rest in [tiny.SCRIPTS[0][2:], [toys.LONG_TURN]]:
        (followed,) = record(module, train_on(model, tiny.dialogue(start + rest)))
        pairs = zip(alone, followed, strict=True) if part == "linker" else [(alone, followed)]
        for short, long in pairs:
            assert len(long) > len(short)
            torch.testing.assert_close(long[: len(short)], short)


def test_one_pass_over_a_longer_dialogue_predicts_the_same_for_its_start(trained):
    model = toys.in_torch(trained("stream"))._model

    def predict(lines):
        (passage,) = make_passages(tiny.dialogue(lines), model.new_reader, 10_000)
        states = model.encoder(model.new_window(1).extend(turn.pieces for turn in passage.turns))
        mentions = model.detect(states, passage.turns).mentions(0)
        examples = teacher_force(
            passage, model.describe(states, passage.turns, mentions), model.new_memory()
        )
        return [[*own] for own in mentions], model.scores([e.question for e in examples])[0].argmax(
            1
        ).tolist()

    start = tiny.SCRIPTS[0][:2]
    mentions, choices = predict(start)
    assert all(mentions)
    for rest in [tiny.SCRIPTS[0][2:], tiny.SCRIPTS[1]]:
        more_mentions, more_choices = predict(start + rest)
        assert (more_mentions[:2], more_choices[: len(choices)]) == (mentions, choices)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=12), st.integers(0, 8))
def test_every_piece_is_encoded_once_and_no_window_overflows(lengths, context):
    pieces = iter(range(sum(lengths)))
    turns = [[next(pieces) for _ in range(length)] for length in lengths]
    window = Window(16, context, -1)
    singly = [extension for turn in turns for extension in window.extend([turn])]
    for extensions in [singly, Window(16, context, -1).extend(turns)]:
        new = []
        for extension in extensions:
            own = [piece for block in extension.blocks for piece in block]
            assert extension.start + len(own) <= 16
            assert extension.repeated <= 1 + context
            new += own[extension.repeated :]
        assert new == list(range(sum(lengths)))
