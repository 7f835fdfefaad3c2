from math import inf, log
from types import SimpleNamespace

import pytest
import torch

from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.stream.linear_layers import FrozenLinear
from corefbench.baselines.stream.links import decide
from corefbench.baselines.stream.markables import markables_of
from corefbench.baselines.stream.memory import Entity, Memory
from corefbench.baselines.stream.passages import make_passages, teacher_force
from corefbench.baselines.stream.window import Window
from corefbench.formats import read_dialogues
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import Gold
from tests.stream import toys
from tests.training import tiny

A, B, C = map(Entity, range(3))


def question(*, plural):
    return SimpleNamespace(candidates=[A, B, C], markable=SimpleNamespace(may_have_members=plural))


def test_the_chance_of_a_link_is_its_share_whatever_the_bias():
    choices = [log(3), log(4), log(2), log(1), -inf]
    assert decide(question(plural=False), choices, [9] * 5, 0) == (A, [], pytest.approx(0.4))
    assert decide(question(plural=False), choices, [9] * 5, 1) == (None, [], pytest.approx(0.3))


def test_a_plural_has_at_least_two_members_and_is_as_sure_as_all_of_them():
    _, members, chance = decide(question(plural=True), [0] * 4, [log(9), -inf, log(4), -log(3)], 0)
    assert (members, chance) == ([B, C], pytest.approx(0.9 * 0.8 * 0.25))


def test_a_model_learns_the_members_of_plurals(bert, tmp_path):
    (tmp_path / "group.txt").write_text(
        "A: [I|a] saw [Kim|k] and the [vet|v] .\nB: did [they|k+v] like [you|a] ?\n"
        "A: no , [we|a+v] called [her|k] .\n"
    )
    dialogues = read_dialogues(tmp_path / "group.txt")
    gold = Gold(corpus="group", split=None, dialogues=dialogues)
    train_model(
        toys.job("stream", bert, tmp_path / "m", train=dialogues, validation=gold, epochs=80)
    )
    answers = toys.answers(load_model(tmp_path / "m"), toys.utterances(dialogues[0]))
    (i, kim, vet), (they, _), (we, _) = answers
    assert {*they.entities} == {kim.entity, vet.entity}
    assert {*we.entities} == {i.entity, vet.entity}
    assert 0.5 < we.confidence <= 1


def test_a_restart_keeps_the_question_before_a_long_answer():
    turns = [[1] * 6, [2] * 19, [3] * 8]
    *_, restart = Window(32, 12, 0, per_turn=6).extend(turns)
    assert [piece for block in restart.blocks for piece in block][:13] == [0, *[1] * 6, *[2] * 6]


@pytest.mark.parametrize(("topic_entities", "is_in_view"), [(0, False), (1, True)])
def test_a_pronoun_may_join_its_speakers_topic_after_many_other_nouns(
    bert, topic_entities, is_in_view
):
    answer = "B: " + " ".join(f"vet=v{number}" for number in range(30))
    dialogue = tiny.dialogue(["A: the_cat=c ?", answer, "A: is it=c ?"])
    (passage,) = make_passages(dialogue, toys.untrained(bert).new_reader, 10_000)
    described = [
        [(markable, torch.zeros(1)) for markable in markables_of(turn, entities)]
        for turn, entities in zip(passage.turns, passage.entities, strict=True)
    ]
    *_, last = teacher_force(passage, described, Memory(200, 8, topic_entities))
    assert bool(last.answer) == is_in_view


def test_a_name_with_an_initial_stays_in_one_sentence(bert):
    turn = make_utterance("See John F. Kennedy on Node.js. So do I. Go.", ["A"], turn=0)
    assert toys.untrained(bert).new_reader().read(turn).sentences == [0] * 10 + [1] * 4 + [2] * 2


def test_training_in_8_bits_gives_about_the_same_product_and_gradient():
    torch.manual_seed(0)
    plain, states = torch.nn.Linear(768, 768), torch.randn(9, 768)
    states[:, 5] += 200  # As in RoBERTa.
    results = []
    for int8 in (False, True):
        inputs = states.clone().requires_grad_()
        product = FrozenLinear(plain, int8=int8)(inputs)
        product.backward(states.flip(1).clamp(-3, 3))
        results.append((product, inputs.grad))
    torch.testing.assert_close(*results, atol=0.04, rtol=0)
    assert not torch.equal(results[0][0], results[1][0])
