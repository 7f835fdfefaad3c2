import io
import itertools
import json
import os
import subprocess
import sys
import time

import pytest

from corefbench import (
    Conversation,
    CorefbenchError,
    PredictedMention,
    TextMention,
    load_conversation,
    load_dialogues,
    load_system,
)
from corefbench.formats import markup


class Oracle:
    def reset(self):
        pass

    def step(self, turn):
        return [
            PredictedMention(*turn.token_span(m.start, m.end), entities=m.entities)
            for m in self.next
        ]


def told(*lines):
    """A conversation whose resolver gives the answers that the lines are marked with."""
    conversation = Conversation(Oracle())
    for line in lines:
        speaker, _, marked = line.partition(": ")
        text, mentions = markup.parse(marked)
        conversation.resolver.next = mentions.values()
        conversation.say(speaker, text)
    return conversation


def test_a_mention_equals_one_of_its_four_first_fields():
    (_, his) = load_conversation("rules").say("Ann", "Bo lost his keys.")
    assert (his.name, his.antecedent) == ("Bo", (0, 0, 2, "Bo"))
    assert {his} == {TextMention(8, 11, "his", his.entity)}
    assert his != TextMention(8, 11, "his", "another")


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["Ann: Call [her|x], [that|x] is, [her|x]."], None),
        (["Ann: [A plumber|x] came. [The man|x] left."], "A plumber"),
        (["Ann: [My friend|x] came.", "Bo: [Mia Chen's|x] car? [Mia|x]!"], "Mia Chen"),
        (["Ann: Hi [Bobby|x].", "Bo: [I|x] am here."], "Bo"),
        (["user: [I|x] am [a client|x]."], "user"),
        (["user: [I|x] am [Ann|x]."], "Ann"),
        (['Ann: [Mia|x] said "[I|x] am late".'], "Mia"),
    ],
)
def test_an_entity_has_its_best_description(lines, name):
    conversation = told(*lines)
    assert conversation.name_of("x") == conversation.turns[-1].mentions[-1].name == name


def test_a_speaker_is_whom_they_call_i_or_who_has_their_name():
    conversation = told("Ann: [I|a] see [you|b], [Bo|b].", "Bo: Hello.", "Cy: Hello.")
    assert [*map(conversation.entity_of, ["Ann", "Bo", "Cy"])] == ["a", "b", None]


def test_a_plural_has_its_entities_names_and_antecedent():
    conversation = told("Ann: [I|a] met [Mia|m]. [We|a+m] left.", "Bo: [You|m+a], [they|m+z]?")
    you, they = conversation.turns[1].mentions
    assert (you.entity, you.entities, you.name) == (None, ("m", "a"), "Mia and Ann")
    assert (you.antecedent.text, they.antecedent, they.name) == ("We", None, None)


@pytest.mark.parametrize(
    ("marked", "rewritten"),
    [
        ("call [her|m]", "call Mia"),
        ("Call [her|m] later, or give [her|m] the keys.", "Call Mia later, or give Mia the keys."),
        ("[Her|m] keys are [hers|m].", "Mia's keys are Mia's."),
        ("I saw [her|m] last night at [her|m] last gig", "I saw Mia last night at Mia's last gig"),
        ("Send [her|m] reply to [her|m] directly", "Send her reply to Mia directly"),
        ("[[her|m] back|b] hurts", "Mia's back hurts"),
        ("[She|m]'s hurt [herself|m].", "She's hurt herself."),
        ("[He|p] says [he|p] lost [his|p] way", "The man says the man lost the man's way"),
        ("[They|m+p]\u2019re here", "Mia and the man are here"),
        ("[I|a] told [you|m] of [him|nobody]", "I told you of him"),
    ],
)
def test_resolved_third_person_pronouns_are_rewritten(marked, rewritten):
    conversation = told("Ann: [The man|p] met [Mia|m].", f"Ann: {marked}")
    assert conversation.turns[-1].rewritten == rewritten


@pytest.mark.parametrize("plurals", ["no", "yes"])
def test_a_saved_conversation_goes_on_as_if_it_had_not_stopped(plurals):
    system = load_system("rules", {"plurals": plurals})
    for dialogue in load_dialogues("sample"):
        whole, saved = Conversation(system, domain="chat"), None
        for turn in dialogue.turns:
            resumed = Conversation.restore(system, saved or whole.save())
            for conversation in (whole, resumed):
                conversation.say(turn.speakers, turn.text)
            saved = resumed.save()
        assert (repr(resumed.turns), resumed.domain) == (repr(whole.turns), "chat")


@pytest.mark.slow
def test_it_goes_on_in_another_process():
    conversation = load_conversation("rules")
    conversation.say("Ann", "I met Mia.")
    program = (
        "import sys, corefbench; c = corefbench.load_conversation('rules', saved=sys.stdin.read());"
        "c.say('Bo', 'Call her.'); print(c.turns[-1].rewritten)"
    )
    command = [sys.executable, "-W", "error", "-c", program]
    assert subprocess.check_output(command, input=conversation.save(), text=True) == "Call Mia.\n"


class Words:
    """Each first word is an entity, whose number depends on all that this process has seen."""

    numbers = itertools.count()

    def __init__(self, password="", width=1):
        self._width, self.steps = int(width), 0

    def reset(self):
        self.entities = {}

    def step(self, turn):
        self.steps += 1
        if turn.tokens[0] not in self.entities:
            self.entities[turn.tokens[0]] = next(self.numbers)
        return [PredictedMention(0, self._width, self.entities[turn.tokens[0]])]


class Stateful(Words):
    def get_state(self):
        return self.entities

    def set_state(self, state):
        self.entities = state


def saved_with(system):
    conversation = Conversation(system)
    return [conversation.say("Ann", text)[0].entity for text in ("a x", "b x")], conversation.save()


def test_a_replay_keeps_the_entities_that_the_application_knows(monkeypatch):
    monkeypatch.setattr(Words, "numbers", iter([2, 3, 0, 1, 2]))
    (a, b), saved = saved_with(Words())
    conversation = Conversation.restore(system := Words(), saved)
    assert system.steps == 2
    again, new = (conversation.say("Bo", text)[0].entity for text in "ac")
    assert (again, new in (a, b)) == (a, False)


def test_a_resolver_with_a_state_of_its_own_is_not_replayed():
    (_, b), saved = saved_with(Stateful())
    conversation = Conversation.restore(system := Stateful(), saved)
    assert system.steps == 0
    assert conversation.say("Bo", "b")[0].antecedent == (1, 0, 1, "b")
    assert conversation.turns[-1].mentions[0].entity == b


def test_another_system_is_refused():
    with pytest.raises(CorefbenchError, match="saved with Words, and this system is rules"):
        load_conversation("rules", saved=saved_with(Words())[1])


def entities(conversation):
    return [mention.entity for turn in conversation.turns for mention in turn.mentions]


def test_a_resolver_that_now_links_or_finds_other_mentions_keeps_the_saved_ones(monkeypatch):
    (a, b), saved = saved_with(Words())
    monkeypatch.setattr(Words, "numbers", iter([a, a, b]))
    merged = Conversation.restore(Words(), saved)
    assert entities(merged) == [a, b]
    assert merged.say("Bo", "a")[0].entity == a
    assert merged.say("Bo", "c")[0].entity not in (a, b)

    monkeypatch.setattr(Words, "numbers", iter([b, a, a]))
    wider = Conversation.restore(Words(width=2), saved)
    assert [m.text for turn in wider.turns for m in turn.mentions] == ["a", "b"]
    assert wider.say("Bo", "c x")[0].entity not in (a, b)


def saved_as(name, *lines):
    record = json.loads(told(*lines).save())
    return json.dumps(record | {"system": {"name": name, "code": "of an earlier release"}})


def test_rules_is_told_what_was_decided():
    check_it_is_told("rules")
    namesakes = saved_as("rules", "Ann: I met [Mia|1].", "Ann: I met another [Mia|2].")
    assert load_conversation("rules", saved=namesakes).say("Bo", "Call her.")[0].entity == "2"
    alias = saved_as("rules", "Ann: Call [Mia|m].", "user: [I|m] am here.")
    assert load_conversation("rules", saved=alias).say("user", "I left.")[0].entity == "m"


def check_it_is_told(name, **options):
    system = load_system(name, options)
    same = saved_as(name, "Ann: [I|a] met [Mia|m].", "Ann: [I|a] call [Zoe|m] [my|a] [boss|m].")
    conversation = Conversation.restore(system, same)
    assert entities(conversation) == [*"amamam"]
    assert [m.entity for m in conversation.say("Ann", "I like Zoe and Mia.")][:2] == ["a", "m"]


@pytest.mark.parametrize(("changed", "steps"), [({"password": "new"}, 0), ({"width": "2"}, 2)])
def test_a_state_is_used_only_under_the_same_options_which_are_not_stored(changed, steps):
    name, options = f"{__name__}:Stateful", {"password": "hunter2-secret", "width": "1"}
    before, saved = saved_with(load_system(name, options))
    assert "hunter2" not in saved
    conversation = load_conversation(name, options=options | changed, saved=saved)
    assert (entities(conversation), conversation.resolver.steps) == (before, steps)


def test_a_state_is_not_given_to_changed_code():
    before, saved = saved_with(Stateful())
    record = json.loads(saved)
    record["system"]["code"] = "0" * 12
    conversation = Conversation.restore(system := Stateful(), json.dumps(record))
    assert (entities(conversation), system.steps) == (before, 2)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("{}", "not the text that"),
        (b"\x80\x04", "not the text that"),
        ('{"corefbench_conversation": 2}', "format 2.*Upgrade"),
    ],
)
def test_what_is_no_saved_conversation_is_refused(saved, message):
    with pytest.raises(CorefbenchError, match=message):
        load_conversation("rules", saved=saved)


class Together:
    async def reset(self):
        self.first = 7

    async def step(self, turn):
        return [PredictedMention(0, 1, entities=[self.first, 8]), PredictedMention(1, 2, 8)]


def test_chat_shows_each_entity_of_a_plural(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Ann: they Bo\n"))
    assert cli("chat", f"{__name__}:Together").out == "Ann: [they]1+2 [Bo]2\n"


def test_chat_reads_speakers_as_a_transcript_does(cli, monkeypatch):
    typed = "[10:32] Dr. Bo Lee: Hi\nhere is the plan: see http://x.org\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert cli("chat", f"{__name__}:Words").out.splitlines() == [
        "Dr. Bo Lee: [Hi]1",
        "Dr. Bo Lee: [here]2 is the plan: see http://x.org",
    ]


@pytest.mark.slow
def test_chat_on_a_pipe_with_a_windows_code_page():
    shown = subprocess.check_output(
        [sys.executable, "-m", "corefbench", "chat", "rules"],
        input="Łucja: 你好\n".encode() + "Zoë: voilà\n".encode("cp1252"),
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
    )
    assert shown.decode().splitlines() == ["Łucja: 你好", "Zoë: voilà"]


def test_chat_ends_a_turn_that_takes_too_long(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Ann: Hi\n"))
    monkeypatch.setattr(Words, "step", lambda self, turn: time.sleep(60))
    assert "no answer within 0.2 s" in cli("chat", f"{__name__}:Words", "--timeout", "0.2").err


def test_a_fault_names_its_turn_and_keeps_its_cause():
    conversation = Conversation(Words())
    conversation.say("Ann", "Hi")
    with pytest.raises(CorefbenchError, match="turn 1: the system raised IndexError") as caught:
        conversation.say("Ann", "")
    assert isinstance(caught.value.__cause__, IndexError)
