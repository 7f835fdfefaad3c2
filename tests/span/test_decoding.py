import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from msgspec.structs import replace

from corefbench.baselines.recipes import load_model, train_model
from corefbench.errors import CorefbenchError
from corefbench.harness import runner
from corefbench.schema import Utterance
from corefbench.systems.protocols import OfflineResolver, Resolver
from tests.training import tiny

AWKWARD = tiny.dialogue(
    [
        "A:",
        ": Kim=k called .",
        "B: " + "I=b saw her=k . " * 15 + "no " * 40 + "the_very_old_grey_vet_next_door=v",
        *(f"S{number}: I=s{number} like him=v" for number in range(25)),
    ]
)


def utterances(dialogue, gold_mentions=False):
    return [Utterance.of(turn, gold_mentions=gold_mentions) for turn in dialogue.turns]


def answers(resolver, dialogue, gold_mentions=False):
    turns = utterances(dialogue, gold_mentions)
    if isinstance(resolver, OfflineResolver):
        return resolver.resolve_dialogue(turns)
    resolver.reset()
    return [resolver.step(turn) for turn in turns]


def spans(mentions):
    return [(mention.start, mention.end) for mention in mentions]


@pytest.mark.parametrize("recipe", ["span-bl", "span-sr", "span-or-sg-sa"])
def test_nothing_is_carried_over_from_the_last_dialogue(recipe, trained):
    resolver = load_model(trained(recipe))
    fresh = answers(resolver, tiny.DIALOGUES[1])
    answers(resolver, tiny.DIALOGUES[0])
    resolver.reset()
    # Not from turn 0, which would start a new dialogue even if `reset` did nothing.
    renumbered = [replace(turn, turn=turn.turn + 1) for turn in utterances(tiny.DIALOGUES[1])]
    assert any(fresh)
    assert [resolver.step(turn) for turn in renumbered] == fresh


def test_only_singleton_recovery_keeps_a_mention_that_is_still_alone(trained):
    dialogue = tiny.DIALOGUES[2]
    assert answers(load_model(trained("span-bl")), dialogue)[0] == []
    assert (1, 2) in spans(answers(load_model(trained("span-sr")), dialogue)[0])
    offline = load_model(trained("span-bl"), {"offline": "true"})
    assert not isinstance(offline, Resolver)
    assert spans(answers(offline, dialogue)[0]) == [(1, 2)]


@pytest.mark.parametrize("recipe", ["span-sr", "span-or-sg-sa"])
def test_a_batch_of_dialogues_gets_the_same_answers(recipe, trained):
    resolver = load_model(trained(recipe))
    queues = [[AWKWARD], tiny.DIALOGUES, tiny.DIALOGUES[::-1]]
    alone = [[a for dialogue in queue for a in answers(resolver, dialogue)] for queue in queues]
    lanes = [[turn for dialogue in queue for turn in utterances(dialogue)] for queue in queues]
    for step in range(len(AWKWARD.turns)):
        turns = {key: lane[step] for key, lane in enumerate(lanes) if step < len(lane)}
        assert resolver.step_batch(turns) == {key: alone[key][step] for key in turns}


@pytest.mark.parametrize(
    ("recipe", "offline"), [("span-bl", "false"), ("span-bl", "true"), ("span-or-sg-sa", "false")]
)
def test_given_mentions_are_answered_exactly(recipe, offline, trained):
    resolver = load_model(trained(recipe), {"offline": offline})
    for dialogue in [AWKWARD, tiny.dialogue(["A: no"]), tiny.dialogue(["A:"])]:
        found = answers(resolver, dialogue, gold_mentions=True)
        assert [spans(answer) for answer in found] == [spans(t.mentions) for t in dialogue.turns]


def test_forks_share_the_weights_and_no_dialogue(trained):
    resolver = load_model(trained("span-or-sg-sa"))
    dialogues = [*tiny.DIALOGUES, AWKWARD] * 2
    alone = [answers(resolver, dialogue) for dialogue in dialogues]

    def resolve(dialogue):
        fork = resolver.fork()
        assert fork._network is resolver._network
        return [fork.step(turn) for turn in utterances(dialogue)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(resolve, dialogues)) == alone


def test_a_folder_without_the_later_settings_is_read_as_it_was_built(bert, tmp_path):
    built = {
        "adam_epsilon": 1e-8,
        "separate_head": False,
        "feature_std": 1.0,
        "feature_dropout": False,
        "segment_distance": False,
        "split_encoder": False,
        "cache_megabytes": 2000,
        "unattended_score": True,
    }
    job = tiny.job("span-or-sg-sa", bert, tmp_path, settings=built | {"frozen_layers": 1})
    with pytest.warns(match="meant to start from"):
        train_model(job)
    before = load_model(tmp_path)
    manifest = json.loads((tmp_path / "corefbench.json").read_text())
    manifest["format_version"] = 2
    for key in built:
        del manifest["settings"][key]
    (tmp_path / "corefbench.json").write_text(json.dumps(manifest))
    after = load_model(tmp_path)
    assert after._network.settings == before._network.settings
    assert answers(after, AWKWARD, True) == answers(before, AWKWARD, True)


def test_the_end_of_a_turn_longer_than_the_window_is_read(trained):
    dialogue = tiny.dialogue(["A:", "A: " + "I saw Kim today . " * 30])
    empty, long = answers(load_model(trained("span-or-sg-sa")), dialogue)
    assert empty == []
    assert 140 < long[-1].end <= 150


@pytest.mark.parametrize("memory", [0, 3])
def test_memory_bounds_the_mentions_kept_from_before_the_window(trained, memory):
    resolver = load_model(trained("span-sr"), {"memory": str(memory)})
    answers(resolver, tiny.dialogue(tiny.SCRIPTS[0] * 6), gold_mentions=True)
    [lane] = resolver._lanes.values()
    assert sum(span.part < lane.parts[0].number for span in lane.entities) == memory


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offline": "true"}, "cannot decode offline"),
        ({"device": "abacus"}, "'abacus' cannot be used"),
        ({"device": "cuda:99"}, "'cuda:99' cannot be used"),
        ({"speed": "1"}, "unknown setting 'speed'"),
    ],
)
def test_bad_options_are_named(trained, options, message):
    with pytest.raises(CorefbenchError, match=message):
        load_model(trained("span-or"), options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_model_trained_on_a_gpu_gives_the_same_answers_on_a_cpu(bert, trained, tmp_path):
    job = tiny.job("span-or-sg-sa", bert, tmp_path, epochs=25, warm_start=trained("span-sr"))
    assert train_model(job).training["device"] == "cuda"
    gpu, cpu = (load_model(tmp_path, {"device": device}) for device in ["cuda", "cpu"])
    assert all(answers(gpu, dialogue) == answers(cpu, dialogue) for dialogue in tiny.DIALOGUES)
    assert runner.run(gpu, tiny.GOLD, name="gpu", batch_size=3).evaluation.scores.headline > 0.8


def test_a_dialogue_too_long_to_rank_at_once_is_refused_offline(trained):
    resolver = load_model(trained("span-sr"), {"offline": "true"})
    with pytest.raises(CorefbenchError, match="10,002 tokens is too long to decode offline"):
        answers(resolver, tiny.dialogue(["A: " + "no " * 5001] * 2))


@pytest.mark.parametrize("gold_mentions", [False, True])
def test_a_lookahead_answers_for_its_own_turn_alone(trained, gold_mentions):
    gold = replace(tiny.GOLD, dialogues=[AWKWARD])
    rows = runner.run(
        load_model(trained("span-sr")), gold, lookahead=3, gold_mentions=gold_mentions
    ).rows
    assert any(row.mentions for row in rows)
    if gold_mentions:
        assert [spans(row.mentions) for row in rows] == [spans(t.mentions) for t in AWKWARD.turns]


def test_waiting_recovers_the_first_mention_that_the_baseline_loses(trained):
    model, turns = load_model(trained("span-bl")), utterances(tiny.DIALOGUES[2])
    assert model.step_with_lookahead(turns[0], []) == []
    assert spans(model.step_with_lookahead(turns[0], turns[1:])) == [(1, 2)]


def test_a_model_that_was_trained_online_cannot_wait(trained):
    with pytest.raises(CorefbenchError, match="cannot wait"):
        runner.run(load_model(trained("span-or")), tiny.GOLD, lookahead=1)
