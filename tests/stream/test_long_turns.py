import pytest
from msgspec.structs import replace

from corefbench.baselines.stream.passages import make_passages
from corefbench.baselines.stream.resolver import MAX_TURN_TOKENS, StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.turns import LONGEST_PART, split_turn
from corefbench.errors import CorefbenchError
from corefbench.language.tokenizer import make_utterance
from corefbench.schema import GivenMention, PredictedMention
from tests.stream import toys
from tests.training import tiny

LONG = tiny.dialogue(["A: " + "I=a saw Kim=k today . " * 500, "B: did you=a call her=k ?"])


@pytest.mark.parametrize("sentence", ["one two three . ", "no full stop ever "])
def test_parts_hold_every_token_and_every_given_mention_whole(sentence):
    spans = [(0, 1), (510, 515), (1020, 1030), (1023, 1025), (3999, 4000)]
    turn = make_utterance(sentence * 1000, ["A"], turn=0)
    parts = split_turn(replace(turn, mentions=[GivenMention(*span) for span in spans]))
    assert [token for _, part in parts for token in part.tokens] == turn.tokens
    assert [(at + m.start, at + m.end) for at, part in parts for m in part.mentions] == spans
    assert all(m.end <= len(part.tokens) for _, part in parts for m in part.mentions)
    assert max(len(part.tokens) for _, part in split_turn(turn)) <= LONGEST_PART


def test_a_long_turn_is_encoded_in_parts_and_linked_across_them(trained):
    resolver, sizes = toys.in_torch(trained("stream")), []
    long, short = toys.utterances(LONG, gold_mentions=True)
    alone = toys.answers(resolver, [short])
    with resolver._model.encoder.register_forward_hook(lambda *call: sizes.append(len(call[2]))):
        answers = resolver.fork().step_batch({0: short, 1: long})
    assert max(sizes) < LONGEST_PART
    assert [answers[0]] == alone
    assert [(m.start, m.end) for m in answers[1]] == [(m.start, m.end) for m in long.mentions]
    assert answers[1][0].entity == answers[1][-2].entity != answers[1][1].entity


def test_a_long_turn_is_restored_with_its_saved_links(bert):
    long, _ = toys.utterances(LONG)
    saved = [PredictedMention(at, at + 1, at % 3) for at in range(0, len(long.tokens), 100)]
    restored = StreamResolver(toys.untrained(bert), Options()).restore_turn(long, saved)
    pairs = {(old.entity, new.entity) for old, new in zip(saved, restored, strict=True)}
    assert len(pairs) == len({new for _, new in pairs}) == 3


def test_training_cuts_a_long_turn_and_keeps_its_labels(bert):
    passages = make_passages(LONG, toys.untrained(bert).new_reader, 768)
    assert max(passage.pieces for passage in passages) < 2 * LONGEST_PART
    labelled = [
        (turn.tokens[start], entity)
        for passage in passages
        for turn, entities in zip(passage.turns, passage.entities, strict=True)
        for (start, _), entity in entities.items()
    ]
    assert labelled == [(m.text, *m.entities) for turn in LONG.turns for m in turn.mentions]


def test_a_turn_over_the_limit_is_refused(bert):
    turn = make_utterance("a " * (MAX_TURN_TOKENS + 1), ["A"], turn=0)
    with pytest.raises(CorefbenchError, match=r"300,001 tokens.*takes 300,000"):
        StreamResolver(toys.untrained(bert), Options()).step(turn)
