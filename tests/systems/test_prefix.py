from collections import Counter, defaultdict

import pytest

from corefbench import Conversation, CorefbenchError, PrefixResolver, load_gold, load_system, run
from tests.builders import TOY, gold_of, marked


class Perfect:
    """The gold clusters of the turns that it is shown, without singletons."""

    def __init__(self, gold):
        self.rows = (d.turns for d in gold.dialogues for _ in d.turns)

    def __call__(self, turns):
        rows, clusters, offset = next(self.rows), defaultdict(list), 0
        for turn in turns:
            for m in rows[turn.turn].singular_mentions:
                clusters[m.entities[0]].append((offset + m.start, offset + m.end))
            offset += len(turn.tokens)
        return [cluster for cluster in clusters.values() if len(cluster) > 1]


class EveryToken:
    def reset(self):
        pass

    def step(self, turn):
        return [{"start": i, "end": i + 1, "entity": 0} for i in range(len(turn.tokens))]


def score(gold, **options):
    return 100 * run(PrefixResolver(Perfect(gold), **options), gold).evaluation.scores.conll_f1


def entities(resolver, *lines):
    rows = run(resolver, gold_of(marked(*lines))).rows
    return [{m.start: m.entity for m in row.mentions} for row in rows]


def test_candidates_let_a_later_link_reach_a_first_mention():
    gold = gold_of(marked("A: I=a met Zoe=z", "B: you=a like her=z", "A: I=a like her=z"))
    assert score(gold) < 80
    assert score(gold, candidates=load_system("rules")) == pytest.approx(100)
    assert score(gold, candidates=EveryToken()) == pytest.approx(100)  # Its links are ignored.


def test_a_candidate_that_is_linked_late_does_not_split_a_chain():
    said = {1: [[(0, 1), (1, 2)]], 2: [], 3: [[(0, 1), (1, 2), (2, 3), (3, 4)]]}
    resolver = PrefixResolver(lambda turns: said[len(turns)], candidates=EveryToken())
    first, second, third = entities(resolver, "A: I=a I=a", "A: me=a", "A: me=a")
    assert first[0] == third[0] != second[0]


def test_a_window_holds_the_latest_whole_turns_and_chains_outlast_it():
    shown = []

    def model(turns):
        shown.append([turn.turn for turn in turns])
        tokens = [token for turn in turns for token in turn.tokens]
        return [[(i, i + 1) for i, token in enumerate(tokens) if token == "Bo"]]

    lines = ["A: Bo=b x", "A: x Bo=b", "A: x x Bo=b", "A: Bo=b x", "A: x x x x x Bo=b"]
    found = entities(PrefixResolver(model, window=5), *lines)
    assert shown == [[0], [0, 1], [1, 2], [2, 3], [4]]
    assert found == [{0: 0}, {1: 0}, {2: 0}, {0: 0}, {5: 4}]


def test_forks_keep_the_options_and_have_candidates_of_their_own():
    system = PrefixResolver(lambda turns: [], window=7, candidates=load_system("rules"))
    first, second = Conversation(system), Conversation(system)
    first.say("Zoe", "Hello")
    assert first.resolver.window == 7
    assert second.say("Ann", "Zoe , come") == []
    assert [m.text for m in first.say("Ann", "Zoe , come")] == ["Zoe"]


def test_candidates_that_cannot_fork_are_not_shared_in_silence():
    system = PrefixResolver(lambda turns: [], candidates=EveryToken())
    first, _ = Conversation(system), Conversation(system)
    with pytest.raises(CorefbenchError, match="needs a method `fork"):
        first.say("Ann", "Hi")


def test_candidates_are_told_the_corpus_and_their_cost_counts():
    class Costly(EveryToken):
        def __init__(self, corpus=""):
            self.corpus, self.usage = corpus, Counter()

        def for_corpus(self, corpus, scheme):
            return Costly(corpus)

        def step(self, turn):
            self.usage[self.corpus] += 1
            return []

    assert run(PrefixResolver(Perfect(TOY), candidates=Costly()), TOY).usage == {"toy": 6}


@pytest.mark.parametrize("options", [{"window": 0}, {"window": "9"}, {"candidates": "rules"}])
def test_bad_arguments_are_named(options):
    with pytest.raises(CorefbenchError, match=f"{next(iter(options))} must be"):
        PrefixResolver(lambda turns: [], **options)


def test_perfect_clusters_lose_little_with_the_candidates_of_rules(real_data):
    gold = load_gold("friends", "test", data_dir=real_data("friends"))
    assert score(gold) == pytest.approx(93.0, abs=0.05)
    assert score(gold, candidates=load_system("rules")) >= 98.5
