import pytest

from corefbench import Conversation, CorefbenchError, PrefixResolver, load_gold, load_system, run
from tests.builders import TOY


class Counter:
    def reset(self):
        self.turns = 0

    def step(self, turn):
        self.turns += 1
        return [{"start": 0, "end": 1, "entity": self.turns}]


def say(conversation, turn):
    return conversation.say(turn.speakers, turn.text)


def test_interleaved_conversations_share_a_built_in_system():
    dialogues, system = load_gold("sample").dialogues, load_system("rules")
    alone = []
    for dialogue in dialogues:
        conversation = Conversation(load_system("rules"))
        alone.append([say(conversation, turn) for turn in dialogue.turns])
    conversations, together = [Conversation(system) for _ in dialogues], [[] for _ in dialogues]
    for number in range(max(len(dialogue.turns) for dialogue in dialogues)):
        run(system, TOY)
        for dialogue, conversation, answers in zip(dialogues, conversations, together, strict=True):
            answers += [say(conversation, turn) for turn in dialogue.turns[number : number + 1]]
    assert together == alone


@pytest.mark.parametrize("other", [Conversation, lambda system: run(system, TOY)])
def test_a_resolver_without_fork_holds_one_dialogue(other):
    first = Conversation(system := Counter())
    first.say("Ann", "one")
    other(system)
    with pytest.raises(CorefbenchError, match=r"another dialogue.*`fork\(\)`"):
        first.say("Ann", "two")
    first.reset()
    assert first.say("Ann", "one")[0].entity == 1


def test_it_serves_conversations_one_after_another():
    system = Counter()
    for conversation in [Conversation(system), Conversation(system)]:
        assert [conversation.say("Ann", "hi")[0].entity for _ in range(2)] == [1, 2]


def test_an_inherited_fork_is_not_trusted():
    class Mine(PrefixResolver):
        def __init__(self):
            super().__init__(lambda turns: [])

    assert Conversation(system := Mine()).resolver is system
    assert Conversation(system := PrefixResolver(lambda turns: [])).resolver is not system
