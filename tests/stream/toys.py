"""Tiny stream models, and dialogues that reach their limits."""

import random

import msgspec

from corefbench.baselines.recipes import TrainingJob, load_model
from corefbench.baselines.settings import override
from corefbench.baselines.stream import torch_loading
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.settings import CPU
from corefbench.baselines.stream.stored import StoredModel
from corefbench.baselines.training.encoders import training_encoder
from corefbench.schema import Gold, Mention, Utterance
from tests.training import tiny

SMALL = {
    "window": 32,
    "context": 12,
    "head_size": 24,
    "dropout": 0,
    "feature_dropout": 0,
    "vector_dropout": 0,
    "ema_decay": 0,
    "frozen_layers": 0,
    "encoder_lr": 0.003,
    "head_lr": 0.01,
    "batch_pieces": 60,
    "validate_every": 100,
}
FORMAT_1_FEATURES = {"mention": 12, "entity": 20, "pair": 9}
FORMAT_2_FEATURES = {"mention": 17, "entity": 28, "pair": 10}
FORMAT_3_FEATURES = {"mention": 22, "entity": 31, "pair": 15}


def _nested():
    plain = tiny.dialogue(
        ["A: I=a saw the_cat_my_vet_saw_today=c .", "B: did it=c like him=v ?"], "nested"
    )
    first, second = plain.turns
    inner = [Mention(4, 5, "my", ["a"]), Mention(4, 6, "my vet", ["v"])]
    first = msgspec.structs.replace(first, mentions=[*first.mentions, *inner])
    return msgspec.structs.replace(plain, turns=[first, second])


DIALOGUES = [*tiny.DIALOGUES, _nested()]
GOLD = Gold(corpus="toy", split=None, dialogues=DIALOGUES)
LONG_TURN = "C: " + "I=c saw Kim=k . she=k called you=b . " * 9
AWKWARD = tiny.dialogue(
    ["A:", *tiny.SCRIPTS[0], "B:", LONG_TURN, ": I=x did", *tiny.SCRIPTS[1], *tiny.SCRIPTS[2]]
)


def job(recipe, encoder, output, *, settings=None, **fields):
    values = {key: str(value) for key, value in (SMALL | (settings or {})).items()}
    defaults = {"train": DIALOGUES, "validation": GOLD, "epochs": 2}
    return TrainingJob(
        recipe=recipe, encoder=str(encoder), output=output, settings=values, **defaults | fields
    )


def untrained(folder, **changes):
    usual = {"encoder": str(folder), "max_width": 4, "schemes": ["people"]}
    settings = override(CPU, SMALL | usual | changes)
    encoder = training_encoder(job("stream", folder, None), settings)
    return StreamModel(encoder, settings, names=True).eval()


def read_model(folder):
    return torch_loading.read_model(StoredModel.of_folder(folder))


def in_torch(folder):
    return load_model(folder, {"runtime": "torch"})


def utterances(dialogue, *, gold_mentions=False):
    return [Utterance.of(turn, gold_mentions=gold_mentions) for turn in dialogue.turns]


def answers(resolver, turns):
    resolver.reset()
    return [resolver.step(turn) for turn in turns]


def chatter(turns, speakers, seed=0):
    rng = random.Random(seed)
    lines = [line.partition(":")[2] for script in tiny.SCRIPTS for line in script]
    return tiny.dialogue([f"S{rng.randrange(speakers)}:{rng.choice(lines)}" for _ in range(turns)])
