"""The shipped model, with the real encoder from the Hugging Face Hub or its cache."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import pytest
from huggingface_hub import constants

import corefbench
from corefbench.baselines.stream import ready_model
from corefbench.errors import CorefbenchError
from corefbench.systems.sharing import has_own
from tests.systems.test_conversation import check_it_is_told


@pytest.fixture(scope="module")
def encoder():
    """Of the default size. The small one is fetched too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COREFBENCH_OFFLINE")
        try:
            ready_model.downloaded_encoder("small")
            return ready_model.downloaded_encoder("base")
        except CorefbenchError:
            if os.environ.get("CI") == "true":
                raise
            pytest.skip("needs the encoder from the Hugging Face Hub")


def test_it_is_told_what_a_saved_conversation_decided(encoder):
    check_it_is_told("stream", encoder=str(encoder))


def entities(resolver, *lines):
    """Return the texts of each entity's mentions."""
    conversation, found = corefbench.Conversation(resolver), {}
    for line in lines:
        for mention in conversation.say(*line.split(": ")):
            found.setdefault(mention.entity, []).append(mention.text)
    return list(found.values())


@pytest.mark.parametrize(
    ("lines", "entity"),
    [
        (["user: did mia text me", "assistant: Yes, at noon.", "user: call her"], ["mia", "her"]),
        (["user: did Mia text me", "assistant: Yes, at noon.", "user: call her"], ["Mia", "her"]),
        (["me: i booked a taxi", "bot: Noted.", "me: cancel it"], ["a taxi", "it"]),
        (["Ines: Tomas, where is your bike?", "Tomas: I sold it."], ["Tomas", "your", "I"]),
        (
            ["A: the old man who lives next door is ill", "B: is he ok"],
            ["the old man who lives next door", "he"],
        ),
    ],
)
@pytest.mark.parametrize("size", ready_model.SIZES)
def test_it_serves_chats_however_they_are_typed(encoder, size, lines, entity):
    assert entity in entities(corefbench.load_system("stream", {"size": size}), *lines)


@pytest.mark.parametrize(
    ("lines", "allowed"),
    [
        (
            [
                "user: My modem keeps dropping the line.",
                "assistant: Please restart the modem.",
                "user: Got it. Is it possible to get my money back?",
            ],
            [],
        ),
        (["user: I bought a new kite.", "assistant: It's six o'clock, and it is raining."], []),
        (
            [
                "user: What is a cron job?",
                "assistant: A cron job lets your server run a script on a schedule.",
                "user: How do I use it?",
            ],
            ["How do I use the cron job?"],
        ),
        (
            ["user: Piet and his dog went out.", "assistant: They came back wet."],
            ["Piet and his dog came back wet.", "Piet and Piet's dog came back wet."],
        ),
    ],
)
def test_it_rewrites_rightly_or_not_at_all(encoder, lines, allowed):
    conversation = corefbench.load_conversation("stream")
    for line in lines:
        conversation.say(*line.split(": "))
    assert conversation.turns[-1].rewritten in [conversation.turns[-1].text, *allowed]


@pytest.mark.parametrize("scheme", ["chat", "people"])
def test_a_plural_has_its_members(encoder, scheme):
    conversation = corefbench.load_conversation("stream", options={"scheme": scheme})
    conversation.say("Ines", "I am so hungry.")
    conversation.say("Tomas", "Me too.")
    we, *_ = conversation.say("Ines", "Shall we order?")
    assert {*we.entities} == {*map(conversation.entity_of, ["Ines", "Tomas"])}


def test_it_is_tuned_on_a_few_chats_and_says_what_that_gained(encoder, tmp_path, capsys):
    def chats(name, things):
        lines = (
            f"== {thing}\nuser: Is [the {thing}|x] at [the depot|d]?\nbot: [Zorp|x] left.\n"
            for thing in things
        )
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    train = chats("mine.txt", ["crate", "parcel", "pallet", "barrel", "sack", "trunk"])
    manifest = corefbench.train(
        "stream",
        chats("check.txt", ["box", "drum"]),
        tmp_path / "mine",
        train=[train],
        warm_start="stream",
        preset="ready-small",
        epochs=12,
    )
    before = manifest.training["epochs"][0]["validation_conll_f1"]
    assert before < manifest.training["validation_conll_f1"] == 1
    assert f"{100 * before:.1f} before, 100.0 after." in capsys.readouterr().out
    tuned = corefbench.load_system(tmp_path / "mine")
    assert ["Mia", "her"] in entities(tuned, "user: did Mia text me", "bot: Yes.", "user: call her")


def test_the_scheme_comes_from_the_user_or_else_the_corpus(encoder):
    def marked(scheme, spans, /, **options):
        resolver = corefbench.load_system("stream", options).for_corpus("c", scheme, spans=spans)
        return entities(resolver, "Ann: My mom lost the key.")

    people, phrases = [["My"], ["mom"]], [["My"], ["My mom"], ["the key"]]
    assert marked(None, None) == marked("all", "phrases") == phrases
    assert marked("people", "heads") == marked("all", "phrases", scheme="people") == people
    assert marked("people", "heads", scheme="all") == phrases
    assert marked("all", "heads") == [*people, ["key"]]
    assert marked("all", "heads", spans="phrases") == phrases


def test_all_conversations_share_one_copy_of_the_weights(encoder):
    first = corefbench.load_system("stream")
    second = corefbench.load_system("stream", {"scheme": "people"})
    assert has_own(first, "fork")
    assert first.fork()._model is second._model


def test_the_encoder_may_come_from_a_folder(encoder, tmp_path, monkeypatch):
    folder = shutil.copytree(ready_model.downloaded_encoder("small"), tmp_path / "encoder")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    resolver = corefbench.load_system("stream", {"encoder": str(folder)})
    assert ["Kim", "she"] in entities(resolver, "A: Kim says she won.")


def test_offline_without_the_encoder_the_error_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(CorefbenchError, match=r"OFFLINE is set\n.*hf download .* encoder=DIR"):
        corefbench.load_system("stream")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "other"}, "chat, all, people"),
        ({"size": "huge"}, "base or small"),
        ({"encoder": "absent"}, "not a folder"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(CorefbenchError, match=message):
        corefbench.load_system("stream", options)


def test_the_manuals_recipes_work(encoder):
    page = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")
    program = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)) + (
        "for question in ['Who was Ada Lovelace?', 'When did she die?']:\n"
        "    reply(conversation, question, print, lambda *_: 'An English mathematician.')\n"
        "print(*chats['query'], sep='\\n')"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=300)
    assert printed.splitlines() == ["Who was Ada Lovelace?", *["When did Ada Lovelace die?"] * 5]


def test_the_shipped_weights_stay_small():
    assert sum(size.weights.stat().st_size for size in ready_model.SIZES.values()) < 25_000_000


def test_combining_accents_give_the_answers_of_composed_ones(encoder):
    lines = ["Renée: I saw José's café.", "Bo: Renée, did he call you?"]
    stream = corefbench.load_system("stream")
    found = entities(stream, *(normalize("NFD", line) for line in lines))
    assert ["I", normalize("NFD", "Renée"), "you"] in found
    assert [[normalize("NFC", text) for text in own] for own in found] == entities(stream, *lines)
