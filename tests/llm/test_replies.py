import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corefbench import PredictedMention, Utterance, load_gold
from corefbench.language.tokenizer import make_utterance
from corefbench.systems.llm.markup import write_marks
from corefbench.systems.llm.replies import Unreadable, read_reply

TEXT = "I think it's her brother, and I don't like him."
COPY = "[I|1] think it's [[her|2] brother|3], and [I|1] don't like [him|3]."
ALL = ["0 I 1", "4 her 2", "4 her brother 3", "8 I 1", "12 him 3"]


def read(reply, text=TEXT):
    turn = make_utterance(text, ["Ann"], turn=0)
    return [
        f"{m.start} {' '.join(turn.tokens[m.start : m.end])} {'+'.join(map(str, m.referents))}"
        for m in read_reply(reply, turn)
    ]


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"marked": COPY}),
        json.dumps({"speaker": "Ann", "marked": COPY, "next": 4}, indent=2),
        f"```json\n{json.dumps({'marked': COPY})}\n```",
        f'<think>{{"marked": "[I|9]"}}?</think>Here: {json.dumps({"marked": COPY})} Done!',
        COPY,
        f"Sure, I can do it. Here is the turn:\n\n{COPY}",
        COPY.upper(),
        COPY.replace(" ", ""),
        COPY.replace("[", "[ ").replace("|", " | E").replace("'", " \u2019 "),
        COPY.replace("don't", "do n't").replace("think ", ""),
        COPY.replace("think", "[[think]|"),
    ],
)
def test_wrappings_and_small_changes_cost_nothing(reply):
    assert read(reply) == ALL


def test_a_changed_mention_costs_only_itself():
    assert read(COPY.replace("[I|1] think", "think")) == ALL[1:]
    assert read(COPY.replace("[him|3]", "[Bob|3]")) == ALL[:-1]
    assert read(COPY.replace("and", "and [the truth is|7]")) == ALL


def test_labels():
    reply = "[We|1+2] met [Bo|Bo] and [[Cy|3]|4], [him|bo], [you|?] and [them|5, 5]"
    assert read(reply, "We met Bo and Cy, him, you and them") == [
        "0 We 1+2",
        "2 Bo bo",
        "4 Cy 3",
        "6 him bo",
        "10 them 5",
    ]


def test_text_without_spaces():
    assert read("[我|1]看见[她|2]", "我 看见 她 了") == ["0 我 1", "2 她 2"]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot help with that.",
        "[Bo|1] says [he|1] knows [me|2].",
        '{"marked": "[I|1] think it\'s [[her|2] brother|3], and [I|1] don\'t li',
        '{"marked": "[I|1] think it\'s her brother, and I don\'t "like" him."}',
        '{"marked": ["I"]}',
        '{"marked": ' + "[" * 100_000,
        json.dumps({"text": TEXT}),
        "[I|1] think",
    ],
    ids=lambda reply: reply[:30],
)
def test_what_is_no_copy_is_unreadable(reply):
    with pytest.raises(Unreadable):
        read(reply)


WORDS = st.text('ab[]|<>"\\{}+1 \né\u0130\u00df', min_size=1, max_size=30).filter(str.strip)


@given(WORDS, st.data())
def test_any_text_and_nested_mentions_come_back(text, data):
    turn = make_utterance(text, [], turn=0)
    edges = st.integers(0, len(turn.tokens))
    spans = []
    for a, b in data.draw(st.lists(st.tuples(edges, edges), unique=True)):
        if a < b and not any(a < c < b < d or c < a < d < b for c, d in spans):
            spans.append((a, b))
    mentions = [PredictedMention(*span, i) for i, span in enumerate(sorted(spans))]
    assert read_reply(json.dumps({"marked": write_marks(turn, mentions)}), turn) == mentions


def test_of_two_crossing_mentions_the_first_is_written():
    mentions = [PredictedMention(0, 2, 1), PredictedMention(1, 3, 2)]
    assert write_marks(make_utterance("a b c", [], turn=0), mentions) == "[a b|1] c"


@pytest.mark.parametrize("corpus", ["friends", "gum"])
def test_a_word_dropped_from_real_turns_costs_only_the_mentions_that_it_touches(real_data, corpus):
    rng = random.Random(0)
    gold = load_gold(corpus, "validation", data_dir=real_data(corpus))
    lost = total = 0
    for row in (turn for d in gold.dialogues for turn in d.turns if turn.mentions):
        turn = Utterance.of(row)
        mentions = {PredictedMention(m.start, m.end, 1) for m in row.mentions}
        copy = write_marks(turn, mentions)
        outside = [
            word
            for word in re.finditer(r"[^\W\d]+", copy)
            if copy.count("[", 0, word.start()) == copy.count("]", 0, word.start())
        ]
        if outside:
            word = rng.choice(outside)
            copy = (copy[: word.start()] + copy[word.end() :]).swapcase()
            copy = re.sub(r" (?=\W)", "", copy)
            total += len(mentions)
            lost += len(mentions - set(read_reply(copy, turn)))
    assert total > 1000
    assert lost == 0
