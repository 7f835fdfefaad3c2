import json
import shlex
import subprocess
import sys
from itertools import combinations
from math import comb

import numpy as np
import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, CorefbenchWarning, evaluate, get_task, load_gold, run
from corefbench.tasks.pairs.subsets import SUBSETS, Subset, entities_by_place
from tests.builders import gold_of, marked, save, save_turns

CALL = marked(
    "user: call Ann=a/P for me=u/Pp", "system: I=s/Pp told her=a/Pp you=u/Pp rang", name="call"
)
SONG = marked("user: play Blue=b/E", "system: got it=b/p", name="song", domain="music")
GOLD = gold_of(CALL, SONG)
ANN, ME, HER, YOU = [0, 1, 2], [0, 3, 4], [1, 2, 3], [1, 3, 4]


def rows(*pairs):
    return [
        {"dialogue_id": "call", "turn": 0, "pairs": []},
        {"dialogue_id": "call", "turn": 1, "pairs": list(pairs)},
        {"dialogue_id": "song", "turn": 0, "pairs": []},
        {"dialogue_id": "song", "turn": 1, "pairs": []},
    ]


@pytest.fixture
def score(tmp_path):
    def score(rows, gold=GOLD, **options):
        return evaluate(save(tmp_path / "p.jsonl", rows), gold, task="pairs", **options)

    return score


class AllPairs:
    def reset(self):
        self.seen = []

    def link(self, turn):
        self.seen += [(turn.turn, m.start, m.end) for m in turn.mentions]
        return [pair for pair in combinations(self.seen, 2) if pair[1][0] == turn.turn]


def kept(subset, *lines, **options):
    turns = Subset.named(subset).apply(marked(*lines, **options)).turns
    return [f"{m.text}={m.entities[0]}" for turn in turns for m in turn.mentions]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the=1/d third=2/o song=b/Ec", "the=b third=b song=b"),
        ("the=1/d new song=b/Ec", "the=1 song=b"),
        ("the=1/d third=2/o song=3/Ec", "the=1 third=2 song=3"),
        ("the=1/d Blue=b/E", "the=1 Blue=b"),
        ("the=1/d Oslo=2/L song=b/c", "the=1 Oslo=2 song=b"),
        ("my=u/Pp third=2/o song=b/c", "my=u third=b song=b"),
        ("the=1/d song=b", "the=1"),
    ],
)
def test_unlinked_parts_of_a_phrase_join_its_linked_head(line, expected):
    assert kept("ext-ext-ext", "user: Blue=b/E me=u/p", f"system: {line}")[2:] == expected.split()


def test_a_subset_keeps_mentions_with_any_of_its_types():
    line = "user: Ann=1/P , Oslo=2/L , it=3/Ep , song=4/Ec , noon=5/T , the=6/d , bare=7 , we=1+2/p"
    assert kept("core-core-core", line) == ["Ann=1", "Oslo=2", "it=3"]
    assert kept("core-ext-core", line) == ["Ann=1", "Oslo=2", "it=3", "song=4", "the=6"]
    assert kept("core-core-ext", line) == ["Ann=1", "Oslo=2", "it=3", "song=4", "noon=5"]
    assert kept("core-ext-ext", line, domain="music") == []
    assert len(kept("ext-ext-ext", line, domain="music")) == 6


def test_parts_are_joined_before_the_subset_drops_their_head():
    assert kept("core-core-core", "user: it=b/p , that=1/m song=b/Ec") == ["it=b", "that=b"]


def test_the_counts_of_mudoco_test(real_data):
    domains = ["music", "news", "reminders", "weather"]
    test = load_gold("mudoco", "test", data_dir=real_data("mudoco"), domains=domains)
    full = map(Subset.named("ext-ext-ext").apply, test.dialogues)
    assert sum(comb(len(entities_by_place(d)), 2) for d in full) == 26_375
    scores = run(AllPairs(), test, task=get_task("pairs")).evaluation.scores
    assert scores.metrics["pairs"].precision == pytest.approx(3_182 / 26_375)
    assert scores.metrics["pairs"].recall == 1


def test_counts_are_pooled_and_either_end_may_come_first(score):
    result = score(rows([ANN, HER], [YOU, ME], [ANN, YOU], [HER, YOU])).to_dict()
    expected = {"precision": 2 / 4, "recall": 2 / 3, "f1": 4 / 7}
    assert result["metrics"] == {"pairs": pytest.approx(expected)}


def test_a_core_subset_needs_no_lines_for_other_domains(score):
    for lines in (rows([ANN, HER]), rows([ANN, HER])[:2]):
        result = score(lines, subset="core-core-core")
        assert result.scores.metrics["pairs"].recall == 1 / 2
        assert result.dialogue_ids == ["call"]


def test_the_signature_names_the_subset_and_covers_links_and_labels(score):
    signatures = [str(score(rows(), subset=subset).signature) for subset in SUBSETS]
    assert all(f"|subset:{s}|" in text for s, text in zip(SUBSETS, signatures, strict=True))
    seconds = ["system: got it=b/p", "system: got it=c/p", "system: got it=b/m"]
    songs = [marked("user: play Blue=b/E", second, name="song") for second in seconds]
    assert len({score(rows(), gold_of(CALL, song)).signature.gold for song in songs}) == 3


def test_a_repeated_pair_counts_once(score):
    with pytest.warns(CorefbenchWarning, match="1 repeated pair kept once, the first on line 2"):
        result = score(rows([ANN, HER], [HER, ANN]))
    assert (result.scores.metrics["pairs"].recall, result.scores.headline) == (1 / 3, 0.5)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (rows([ANN, [1, 1, 2]]), r"line 2: call turn 1: \[1, 1, 2\] is not one of the given"),
        (rows([HER, HER]), "paired with itself"),
        (rows([ANN, ME]), "belongs to turn 0"),
        (rows([[0, 1, 1], [1, 2, 2]]), "Are the ends inclusive"),
        (rows([[1, 1, 2], [2, 2, 3]]), "counted from 1"),
        (rows([ANN, HER, YOU]), "line 2: Expected `array` of length 2"),
        (rows()[:3], "1 turn is missing, the first song turn 1"),
        (rows()[:2], "1 dialogue is missing"),
        (rows() + rows()[:1], "is repeated"),
        ([*rows(), {"dialogue_id": "x", "turn": 0, "pairs": []}], "'x' is not in the gold"),
        ([{"dialogue_id": "call", "turn": 0, "mentions": []}], "missing required field `pairs`"),
        ([{"corefbench": {"task": "reg"}}, *rows()], "made for task='reg', not pairs"),
        ([{"corefbench": {"split": "train"}}, *rows()], "wrong split"),
        ([{"doc_key": "call", "sentences": [["a"]], "clusters": []}], "holds coreference clusters"),
    ],
)
def test_bad_files_are_refused(score, lines, message):
    with pytest.raises(CorefbenchError, match=message):
        score(lines)


def test_the_wrong_subset_is_named(score):
    lines = rows()
    lines[3]["pairs"] = [[[0, 1, 2], [1, 1, 2]]]
    with pytest.raises(CorefbenchError, match="made for another subset"):
        score(lines, subset="ext-core-core")
    headed = [{"corefbench": {"task": "pairs", "subset": "ext-core-core"}}, *rows()]
    assert score(headed).signature.subset == "ext-core-core"
    with pytest.raises(CorefbenchError, match="subset='ext-core-core', not ext-ext-ext"):
        score(headed, subset="ext-ext-ext")
    for name in ("core", ""):
        with pytest.raises(CorefbenchError, match="unknown subset"):
            get_task("pairs", subset=name)
    with pytest.raises(CorefbenchError, match="no coreferent pairs in the subset"):
        score(rows()[2:], gold_of(SONG), subset="core-ext-ext")


def test_missing_turns_are_empty_on_request(score):
    with pytest.warns(CorefbenchWarning, match="1 dialogue is missing"):
        result = score(rows([ANN, HER])[:2], allow_missing=True)
    assert (result.missing_turns, result.scores.metrics["pairs"].recall) == (2, 1 / 3)


def test_a_system_sees_only_the_subset_and_no_entities():
    shown = []

    class Spy(AllPairs):
        def link(self, turn):
            shown.extend(turn.mentions)
            return np.array(super().link(turn))

    run(Spy(), GOLD, task=get_task("pairs", subset="ext-core-core"))
    assert len(shown) == 6
    assert shown[0].__struct_fields__ == ("start", "end", "entity_types", "reference_types")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must be a list of pairs"),
        ([[ANN]], "is not a pair"),
        ([[ANN, [0, 3.0, 4]]], "is not a pair"),
        ([[ANN, [False, 3, 4]]], "is not a pair"),
        ([[ANN, HER]], r"call turn 0: \[1, 2, 3\] is not one of the given"),
    ],
)
def test_bad_answers_stop_the_run(answer, message):
    system = AllPairs()
    system.link = lambda turn: answer
    with pytest.raises(CorefbenchError, match=message):
        run(system, GOLD, task=get_task("pairs"))


def test_systems_that_do_not_fit_are_refused():
    task, special = get_task("pairs"), AllPairs()
    special.subset = "core-core-core"
    for system, message in [(object(), "link"), (AllPairs, "instance"), (special, "Pass subset=")]:
        with pytest.raises(CorefbenchError, match=message):
            run(system, GOLD, task=task)
    with pytest.raises(CorefbenchError, match="no `step_batch` for task='pairs'"):
        run(AllPairs(), GOLD, task=task, batch_size=2)


def test_a_coreference_resolver_can_enter():
    class EveryToken:
        def reset(self):
            pass

        def step(self, turn):
            return [{"start": i, "end": i + 1, "entity": i} for i in range(len(turn.tokens))]

    result = run(EveryToken(), GOLD, task=get_task("pairs"))
    assert [row.pairs for row in result.rows if row.pairs] == [
        [((0, 3, 4), (1, 3, 4))],
        [((0, 1, 2), (1, 1, 2))],
    ]


def test_a_stopped_run_resumes(tmp_path):
    class Counting(AllPairs):
        dialogues, limit = 0, 9

        def reset(self):
            super().reset()
            self.dialogues += 1
            assert self.dialogues <= self.limit

    again = replace(CALL, dialogue_id="2", turns=[replace(t, dialogue_id="2") for t in CALL.turns])
    three, task = gold_of(SONG, CALL, again), get_task("pairs", subset="core-ext-ext")
    path, failing, system = tmp_path / "p.jsonl.gz", Counting(), Counting()
    failing.limit = 1
    with pytest.raises(CorefbenchError, match="dialogue 2 turn 0"):
        run(failing, three, path, task=task)
    with pytest.raises(CorefbenchError, match="its subset is"):
        run(system, three, path, task=get_task("pairs"), resume=True)
    result = run(system, three, path, task=task, resume=True)
    assert system.dialogues == 2  # One is replayed.
    assert result.evaluation.scores.metrics["pairs"].precision == 4 / 20
    assert evaluate(path, three).to_dict() == result.evaluation.to_dict()


def test_an_outside_program_can_enter(cli, tmp_path):
    program = (
        "import json, sys\n"
        "for turn in map(json.loads, sys.stdin):\n"
        f"    pairs = [[{ANN}, {HER}]] if len(turn['mentions']) == 3 else []\n"
        "    print(json.dumps({'pairs': pairs}), flush=True)"
    )
    corpus, output = save_turns(tmp_path / "c.jsonl", CALL, SONG), tmp_path / "p.jsonl"
    command = shlex.join([sys.executable, "-c", program])
    cli("run", "--command", command, "--task", "pairs", "--corpus", corpus, "-o", output)
    result = json.loads(cli("eval", output, "--json").out)
    assert result["metrics"]["pairs"] == {"precision": 1, "recall": 1 / 3, "f1": 0.5}


def test_scoring_coreference_imports_neither_task():
    code = (
        "import sys, corefbench.cli.eval; corefbench.get_task('coref')\n"
        "print([m for m in sys.modules if m.endswith(('.tasks.pairs', '.tasks.reg'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
