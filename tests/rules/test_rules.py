import io
from unicodedata import normalize

import pytest

import corefbench
from corefbench.language.tokenizer import make_utterance


def groups(*turns):
    conversation = corefbench.load_conversation("rules")
    found = {}
    for speaker, text in turns:
        for mention in conversation.say(speaker, text):
            assert text[mention.start : mention.end] == mention.text
            found.setdefault(mention.entity, []).append(mention.text)
    return sorted(" ".join(group) for group in found.values())


def test_speaker_and_addressee():
    assert groups(("Ann", "I like you."), ("Bo", "Your words warm me.")) == ["I Your", "you me"]


def test_a_name_joins_its_speaker_and_directs_you():
    turns = [("Robin Fox", "I won."), ("Cy", "Not me."), ("Ann", "Hey Rob, you did?")]
    assert groups(*turns) == ["I Rob you", "me"]


def test_agreement_and_recency():
    turns = [("Ann", "I met Mrs. Lee and Mr. Ray."), ("Bo", "Does she like him?")]
    assert groups(*turns) == ["I", "Lee she", "Ray him"]


def test_plurals_are_left_alone():
    assert groups(("Ann", "We miss you guys, they said.")) == []


def plurals(*turns):
    """Each plural, with the first word for each of its referents."""
    resolver, names, found = corefbench.load_system("rules", {"plurals": "True"}).fork(), {}, []
    for number, (speaker, text) in enumerate(turns):
        turn = make_utterance(text, [speaker], turn=number)
        for mention in resolver.step(turn):
            word = turn.tokens[mention.start]
            if mention.is_plural:
                found.append((word, mention.entities))
            else:
                names.setdefault(mention.entity, speaker if word == "I" else word)
    return [(word, sorted(names[entity] for entity in entities)) for word, entities in found]


def test_plurals_are_resolved_on_request():
    start = [("Ann", "I came."), ("Bo", "I too.")]
    assert plurals(*start, ("Ann", "We won.")) == [("We", ["Ann", "Bo"])]
    assert plurals(*start, ("Cy", "Did you two win?")) == [("you", ["Ann", "Bo"])]
    assert plurals(*start, ("Ann", "So Dee and I met. We ate.")) == [("We", ["Ann", "Dee"])]
    assert plurals(("Ann", "I saw Dee and Eli."), ("Bo", "Are they in?")) == [
        ("they", ["Dee", "Eli"])
    ]
    assert plurals(*start, ("Ann", "They left you two.")) == []


def test_the_plurals_option_is_a_truth_value():
    with pytest.raises(corefbench.CorefbenchError, match="Choose true or false"):
        corefbench.load_system("rules", {"plurals": "maybe"})


def test_given_mentions_are_all_linked_and_help():
    gold = corefbench.load_gold("sample", "validation")
    given, found = (
        corefbench.run(corefbench.load_system("rules"), gold, gold_mentions=flag)
        for flag in (True, False)
    )
    spans = [
        [(m.start, m.end) for m in t.singular_mentions] for d in gold.dialogues for t in d.turns
    ]
    assert [[(m.start, m.end) for m in row.mentions] for row in given.rows] == spans
    assert given.evaluation.scores.conll_f1 > found.evaluation.scores.conll_f1


@pytest.mark.parametrize(
    ("text", "tokens", "starts"),
    [
        ("I'd say Dr. Lee can't. Why?!", "I 'd say Dr. Lee ca n't . Why ?!", [0, 8]),
        ("O'Neil\u2019s at 9:30...", "O'Neil \u2019s at 9:30 ...", [0]),
        ("Zoe\u0308 (🙂)", "Zoe\u0308 ( 🙂 )", [0]),
        ("  ", "", []),
    ],
)
def test_raw_text_is_split_as_in_the_corpora(text, tokens, starts):
    utterance = make_utterance(text, ["Ann"], turn=0)
    assert (" ".join(utterance.tokens), utterance.sentence_starts) == (tokens, starts)


def test_chat(cli, monkeypatch):
    typed = "no speaker\nAnn: I saw Bo [red]\x1b.\nBo: me?\nand you\n/new\nCy: I\n/quit\nCy: I\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    result = cli("chat", "rules")
    assert result.out.splitlines() == [
        r"Ann: [I]1 saw [Bo]2 [red]\x1b.",
        "Bo: [me]2?",
        "Bo: and [you]1",
        "Cy: [I]1",
    ]
    assert "Type a turn as" in result.err


def test_chat_colours_each_entity(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("sys.stdin", io.StringIO("Ann: I like you\n"))
    out = cli("chat", "rules").out
    assert "\x1b[36mI" in out
    assert "\x1b[33myou" in out


@pytest.mark.parametrize(
    "turns",
    [
        [("Ann", "I met Renée."), ("Bo", "Call her.")],
        [("Ann", "That is José's dog, and Đặng's."), ("Bo", "He told me.")],
        [("Zoë", "I won."), ("Bo", "I lost."), ("Cy", "Hey Zoë, you did?")],
    ],
)
def test_combining_accents_give_the_answers_of_composed_ones(turns):
    expected = groups(*turns)
    for forms in [("NFD", "NFD"), ("NFC", "NFD"), ("NFD", "NFC")]:
        found = groups(*(map(normalize, forms, turn) for turn in turns))
        assert [normalize("NFC", group) for group in found] == expected
    assert not "".join(expected).isascii()
