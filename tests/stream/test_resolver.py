import gc
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType, ModuleType

import msgspec
import pytest
import torch

import corefbench
from corefbench.baselines.recipes import load_model
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.errors import CorefbenchError
from corefbench.harness import runner
from corefbench.schema import Gold
from corefbench.systems.protocols import BatchResolver
from tests.stream import toys
from tests.training import tiny


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_lanes_give_the_answers_of_single_dialogues(trained, runtime):
    resolver = load_model(trained("stream"), {"runtime": runtime})
    assert isinstance(resolver, BatchResolver)
    dialogues = [toys.utterances(d) for d in [toys.AWKWARD, *toys.DIALOGUES]]
    expected = [toys.answers(resolver, turns) for turns in dialogues]
    # Lane 1 goes through the short dialogues while lane 0 is busy with the long one.
    lanes = [dialogues[0], [turn for turns in dialogues[1:] for turn in turns]]
    found = [[], []]
    for step in range(max(map(len, lanes))):
        turns = {lane: own[step] for lane, own in enumerate(lanes) if step < len(own)}
        for lane, answer in resolver.step_batch(turns).items():
            found[lane].append(answer)
    assert found == [expected[0], [answer for answers in expected[1:] for answer in answers]]
    assert resolver.step_batch({}) == {}


def test_forks_share_the_weights_and_no_dialogue_even_across_threads(trained):
    resolver = load_model(trained("stream"))
    dialogues = [toys.utterances(d) for d in [toys.AWKWARD, *toys.DIALOGUES]] * 3
    expected = [toys.answers(resolver, turns) for turns in dialogues]
    forks = [resolver.fork() for _ in dialogues]
    assert all(fork._model is resolver._model and not fork._lanes for fork in forks)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(toys.answers, forks, dialogues)) == expected


def test_given_mentions_are_answered_however_wide(bert):
    resolver = StreamResolver(toys.untrained(bert, max_width=1), Options(mention_threshold=-100))
    for dialogue in [toys.AWKWARD, toys.DIALOGUES[-1]]:
        turns = toys.utterances(dialogue, gold_mentions=True)
        for turn, answer in zip(turns, toys.answers(resolver, turns), strict=True):
            assert [(m.start, m.end) for m in answer] == [(m.start, m.end) for m in turn.mentions]


def test_empty_overlong_and_unattributed_turns_give_valid_answers(bert):
    resolver = StreamResolver(toys.untrained(bert), Options(mention_threshold=-100))
    gold = Gold(corpus="toy", split=None, dialogues=[toys.AWKWARD])
    assert runner.run(resolver, gold, name="eager").evaluation.scores.headline > 0


@pytest.mark.parametrize(("recipe", "same"), [("stream-anon", True), ("stream", False)])
def test_only_stream_sees_names(trained, recipe, same):
    resolver = toys.in_torch(trained(recipe))
    turns = toys.utterances(tiny.DIALOGUES[1])
    names = {"A": "Lee", "B": "Kim Vet", "C": "#ALL#"}
    renamed = [msgspec.structs.replace(t, speakers=[names[t.speakers[0]]]) for t in turns]
    scores = []
    with resolver._model.linker.register_forward_hook(
        lambda *call: scores.append(torch.cat(call[2]).tolist())
    ):
        toys.answers(resolver, turns)
        count = len(scores)
        toys.answers(resolver, renamed)
    assert (scores[:count] == scores[count:]) is same


def test_a_mention_is_linked_long_after_it_has_left_the_window(trained):
    resolver = load_model(trained("stream"))
    lines = ["A: I=a saw Kim=k today .", *["B: did today ?"] * 20, "A: no , she=k called me=a ."]
    first, *_, last = toys.answers(
        resolver, toys.utterances(tiny.dialogue(lines), gold_mentions=True)
    )
    assert [m.entity for m in last] == [m.entity for m in reversed(first)]
    assert first[0].entity != first[1].entity


def held(root):
    """Count the objects, and the bytes of the tensors, that a dialogue's state keeps alive."""
    seen, storages, todo = {}, {}, [root]
    while todo:
        item = todo.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen[id(item)] = item
        if isinstance(item, torch.Tensor):
            storages[item.untyped_storage().data_ptr()] = item.untyped_storage().nbytes()
        elif type(item).__name__ != "WordPieces":
            todo += gc.get_referents(item)
    return len(seen), sum(storages.values())


@pytest.mark.parametrize("new_entity_bias", [-100, 0, 100])
def test_an_endless_dialogue_with_ever_new_speakers_holds_no_more_than_a_short_one(
    bert, new_entity_bias
):
    model = toys.untrained(bert, max_entities=4, max_speakers=3)
    resolver = StreamResolver(model, Options(new_entity_bias=new_entity_bias))
    sizes = []
    for turn in toys.utterances(toys.chatter(240, speakers=10_000), gold_mentions=True):
        resolver.step(turn)
        if turn.turn >= 40 and turn.turn % 4 == 0:
            sizes.append(held(resolver._lanes))
    for early, late in zip(
        zip(*sizes[:10], strict=True), zip(*sizes[-10:], strict=True), strict=True
    ):
        assert max(late) < 1.3 * max(early)


def test_a_conversation_gives_character_offsets_and_entities(trained):
    conversation = corefbench.load_conversation(trained("stream"))
    me, kim = conversation.say("A", "I saw  Kim today.")
    you, her = conversation.say("B", "did you call her?")
    assert (kim.start, kim.end, kim.text) == (7, 10, "Kim")
    assert me.entity == you.entity != kim.entity == her.entity
    assert conversation.say(None, "") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "abacus"}, "'abacus' cannot be used"),
        ({"window": "16"}, "unknown setting 'window'"),
        ({"mention_threshold": "nan"}, "mention_threshold"),
    ],
)
def test_bad_options_are_named(trained, options, message):
    with pytest.raises(CorefbenchError, match=message):
        load_model(trained("stream"), options)


def test_what_is_kept_of_a_lasting_speaker_stops_growing(bert):
    resolver = StreamResolver(toys.untrained(bert), Options(new_entity_bias=100))
    sizes = []
    dialogue = tiny.dialogue(["A: Kim=k , did you=k call Lee=l ?"] * 80)
    for turn in toys.utterances(dialogue, gold_mentions=True):
        resolver.step(turn)
        (speaker,) = resolver._lanes[0].memory.speakers.values()
        sizes.append((len(speaker.stems), len(speaker.addressees)))
    assert sizes[0] == (2, 2)
    assert sizes[40] == sizes[-1]


def test_a_model_in_a_folder_called_stream_is_not_the_ready_one(trained, tmp_path, monkeypatch):
    shutil.copytree(trained("stream"), tmp_path / "stream")
    monkeypatch.chdir(tmp_path)
    by_name, by_path = (corefbench.run(s, toys.GOLD) for s in ("stream", tmp_path / "stream"))
    assert by_name.header.model == by_path.header.model is not None
    assert [row.mentions for row in by_name.rows] == [row.mentions for row in by_path.rows]
