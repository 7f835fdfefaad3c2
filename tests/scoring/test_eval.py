"""`corefbench eval`, on clean input and on each kind that is not."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, CorefbenchWarning, evaluate, export
from tests.builders import TOY, as_lines, dialogue, perfect_rows, save

pytestmark = pytest.mark.filterwarnings("ignore:.*plural mention")


@pytest.fixture
def corpus(tmp_path):
    export(TOY.dialogues, tmp_path / "toy.jsonl")
    return tmp_path / "toy.jsonl"


@pytest.fixture
def key(tmp_path):
    export(TOY.dialogues, tmp_path / "key.conll", format="conll")
    return tmp_path / "key.conll"


@pytest.fixture
def score(tmp_path):
    return lambda content, gold=TOY, **options: evaluate(
        save(tmp_path / "pred", content), gold, **options
    )


def moved(rows, start=0, end=0):
    return [
        {
            **row,
            "mentions": [
                {**m, "start": m["start"] + start, "end": m["end"] + end} for m in row["mentions"]
            ],
        }
        for row in rows
    ]


def test_json_has_the_documented_form(tmp_path, cli, corpus):
    rows = perfect_rows()
    rows[1]["mentions"][0]["entity"] = "zoe"
    result = json.loads(cli("eval", save(tmp_path / "p", rows), "--corpus", corpus, "--json").out)
    assert list(result) == ["signature", "dialogues", "conll_f1", "metrics"]
    assert " ".join(result["metrics"]) == "muc b_cubed ceaf_e ceaf_m lea blanc mentions"
    assert result["metrics"]["muc"] == pytest.approx({"precision": 0.8, "recall": 0.8, "f1": 0.8})
    # "I" is left alone, so it is dropped as a singleton.
    assert result["metrics"]["mentions"]["recall"] == 0.9
    assert "|singletons:drop|mentions:predicted" in result["signature"]


def test_a_prediction_on_a_plural_is_spurious(score):
    rows = perfect_rows()
    rows[2]["mentions"].append({"start": 0, "end": 1, "entity": "ann"})
    mentions = score(rows).scores.metrics["mentions"]
    assert (mentions.precision, mentions.recall) == (10 / 11, 1)


def test_the_singleton_rule(tmp_path, cli, key, corpus):
    rows = perfect_rows()
    del rows[2]["mentions"][-1]
    path = save(tmp_path / "p", rows)
    kept = cli("eval", path, "--gold", key)
    assert "singletons kept" in kept.out
    assert "90.91" in kept.out
    assert "only the gold has singletons (1 entity)" in kept.err
    for options in (["--corpus", corpus], ["--gold", key, "--singletons", "drop"]):
        dropped = cli("eval", path, *options)
        assert "singletons dropped" in dropped.out
        assert (dropped.out.count("100.00"), dropped.err) == (22, "")
    assert "90.91" in cli("eval", path, "--corpus", corpus, "--singletons", "keep").out


@pytest.mark.parametrize(
    "content",
    [
        perfect_rows()[::-1],
        [{**row, "note": {"x": float("nan")}, "ms": 2} for row in perfect_rows()],
        json.dumps(perfect_rows(), indent=2),
        [*perfect_rows(), {"corefbench": {"system": "mine", "later_field": 1}}],
        as_lines(perfect_rows()).replace('"ann"', "1", 1).replace('"ann"', '"1"'),
    ],
)
def test_same_score(score, content):
    assert score(content).scores.conll_f1 == 1


def test_documents_in_any_order_with_other_sentence_breaks(tmp_path, score, key):
    export(TOY.dialogues[::-1], tmp_path / "r", format="conll")
    text = (tmp_path / "r").read_text().replace("\n\n", "\n").replace("part 000", "part 0")
    assert score(text, key).scores.conll_f1 == 1


def test_a_repeated_span_stays_in_the_entity_that_appears_first(score):
    rows = perfect_rows()
    rows[1]["mentions"].insert(0, {"start": 1, "end": 2, "entity": "bro"})
    with pytest.warns(
        CorefbenchWarning, match="1 repeated span, the first at line 5: kitchen turn 1"
    ):
        assert score(rows[::-1]).scores.conll_f1 == 1


def test_other_words_are_scored_with_one_warning(score, key):
    text = key.read_text().replace("like", "love")
    with pytest.warns(CorefbenchWarning, match="in 2 words.*token 7 is 'love'") as caught:
        assert score(text, key).scores.conll_f1 == 1
    assert len(caught) == 1


@pytest.mark.parametrize("columns", [[-1], [0, -1], [0, 1, 2, -1]])
def test_no_word_column(score, key, columns):
    lines = [
        " ".join(line.split("\t")[column] for column in columns) if "\t" in line else line
        for line in key.read_text().splitlines()
    ]
    assert score("\n".join(lines), key).scores.conll_f1 == 1


def test_missing_turns_and_dialogues(tmp_path, cli, corpus):
    path = save(tmp_path / "p", perfect_rows()[:2])
    refused = cli("eval", path, "--corpus", corpus)
    assert (refused.status, refused.out) == (1, "")
    assert "1 dialogue is missing, the first street" in refused.err
    assert "1 turn is missing, the first kitchen turn 2" in refused.err
    allowed = cli("eval", path, "--corpus", corpus, "--allow-missing", "--json")
    assert json.loads(allowed.out)["missing_turns"] == 4
    assert json.loads(allowed.out)["metrics"]["muc"]["recall"] == 2 / 5
    assert "1 dialogue is missing" in allowed.err


def over_the_dialogue():
    rows, offsets = perfect_rows(), [0, 5, 11, 0, 5, 8]
    return [moved([row], offset, offset)[0] for row, offset in zip(rows, offsets, strict=True)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [*perfect_rows(), {"dialogue_id": "x", "turn": 0, "mentions": []}],
            "line 7: .*'x' is not in",
        ),
        (
            [*perfect_rows(), perfect_rows()[0]],
            r"line 7: kitchen turn 0 is repeated \(first on line 1",
        ),
        (moved(perfect_rows(), end=1), r"line 3: kitchen turn 2: mention \[5, 8\) is outside"),
        (moved(perfect_rows(), end=-1), "Are the ends inclusive"),
        (moved(perfect_rows(), 1, 1), "tokens counted from 1"),
        (over_the_dialogue(), "counted over the dialogue"),
        ([{**row, "turn": row["turn"] + 1} for row in perfect_rows()], "turns counted from 1"),
        ([{**row, "dialogue_id": "other"} for row in perfect_rows()], "wrong split"),
        ([{"dialogue_id": "kitchen", "turn": 0}], "line 1: .*`mentions`"),
        ([{**perfect_rows()[0], "mentions": [{"start": 0, "end": 1, "entity": None}]}], "entity"),
        ([{**perfect_rows()[0], "ms": 1e308}], r"line 1: .*\$\.ms"),
        ([{"corefbench": {"format_version": 2}}], "Upgrade corefbench"),
        ([{"corefbench": {"split": "validation"}}, *perfect_rows()], "on the validation split"),
        ([{"corefbench": {"fingerprint": "0"}}, *perfect_rows()], "turns are not those of toy"),
    ],
)
def test_errors_name_line_and_cause(score, rows, message):
    with pytest.raises(CorefbenchError, match=message):
        score(rows)


def test_allow_missing_forgives_nothing_else(score):
    with pytest.raises(CorefbenchError, match="counted from 1"):
        score([{**row, "turn": row["turn"] + 1} for row in perfect_rows()], allow_missing=True)
    with pytest.raises(CorefbenchError, match="is not in the gold"):
        score([{"dialogue_id": "x", "turn": 0, "mentions": []}], allow_missing=True)


def test_inclusive_ends_are_noticed_when_no_span_is_empty(score):
    turns = [("Ann", "the old dog barked", [(0, 3, "dog")])] * 6
    gold = replace(TOY, dialogues=[dialogue("d", *turns)])
    with pytest.raises(CorefbenchError, match="Are the ends inclusive"):
        assert score(moved(perfect_rows(gold), end=-1), gold).scores.conll_f1 == 0


def test_another_number_of_tokens(score, key):
    text = "".join(line for line in key.read_text().splitlines(True) if "today" not in line)
    with pytest.raises(
        CorefbenchError, match="line 1: kitchen_0 has 17 tokens and the gold has 18; token 3"
    ):
        score(text, key)


def test_an_error_lists_the_first_several_problems(score):
    with pytest.raises(CorefbenchError, match=r"\(30 problems\)(.|\n)*and 20 more"):
        score(perfect_rows() * 6)


def test_shards(tmp_path, cli, corpus):
    header = {"corefbench": {"system": "a"}}
    one = save(tmp_path / "one", [header, *perfect_rows()[:4]])
    two = save(tmp_path / "two", [header, *perfect_rows()[4:]])
    assert json.loads(cli("eval", two, one, "--corpus", corpus, "--json").out)["conll_f1"] == 1
    assert "repeated" in cli("eval", one, two, one, "--corpus", corpus).err
    save(two, [{"corefbench": {"system": "b"}}, *perfect_rows()[4:]])
    assert "not shards of one run" in cli("eval", one, two, "--corpus", corpus).err


def test_gold_mentions_are_never_scored_as_end_to_end(score):
    given, found = ([{"corefbench": {"gold_mentions": g}}, *perfect_rows()] for g in (True, False))
    assert score(given).signature.gold_mentions
    assert score(perfect_rows(), gold_mentions=True).signature.gold_mentions
    with pytest.raises(CorefbenchError, match="made with gold mentions"):
        score(given, gold_mentions=False)
    with pytest.raises(CorefbenchError, match="made without gold mentions"):
        score(found, gold_mentions=True)


def test_the_header_gives_the_defaults(tmp_path, cli):
    path = tmp_path / "p.jsonl"
    made = cli(
        "run", "rules", "--corpus", "sample", "--split", "dev", "--domain", "chat", "-o", path
    )
    assert made.out.startswith(cli("eval", path).out)
    assert "split:validation|domains:chat" in made.out
    assert "wrong split" in cli("eval", path, "--split", "test").err
    assert "other domains" in cli("eval", path, "--domain", "assistant").err


def test_one_file_scores_on_other_gold_over_the_same_turns(tmp_path, cli, real_data):
    path, data = tmp_path / "p.jsonl", ["--data-dir", real_data("friends"), "--json"]
    plain = json.loads(cli("run", "rules", "--corpus", "friends", "-o", path, *data).out)
    lumped = json.loads(cli("eval", path, "--corpus", "friends-lumped", *data).out)
    assert plain["conll_f1"] > 0.70
    assert lumped["conll_f1"] != plain["conll_f1"]
    # Stored signatures must stay valid.
    assert "|gold:29af6043d9e9|" in plain["signature"]


def test_the_signature_follows_the_gold_but_not_its_order(score):
    def fingerprint(*dialogues):
        return score(perfect_rows(), replace(TOY, dialogues=list(dialogues))).signature.gold

    kitchen, street = TOY.dialogues
    changed = replace(street, turns=[*street.turns[:2], replace(street.turns[2], mentions=[])])
    assert fingerprint(kitchen, street) == fingerprint(street, kitchen)
    assert fingerprint(kitchen, street) != fingerprint(kitchen, changed)


def test_gold_without_labels_is_refused(tmp_path, score):
    export(TOY.dialogues, tmp_path / "blank", labels=False)
    with pytest.raises(CorefbenchError, match="has no mentions"):
        score(perfect_rows(), tmp_path / "blank")


def test_eval_and_help_import_nothing_heavy(tmp_path, corpus):
    code = (
        "import sys; from corefbench.cli import main\n"
        f"assert main(['eval', {str(corpus)!r}, '--corpus', {str(corpus)!r}]) == 0\n"
        "try: main(['--help'])\n"
        "except SystemExit: print({'datasets', 'pandas', 'torch', 'scipy'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert output.endswith("set()\n")


def test_tokens_in_a_row_are_held_against_the_gold(score):
    rows = perfect_rows()
    rows[4]["tokens"] = ["Oh", "yes", "!"]
    with pytest.warns(CorefbenchWarning, match="1 word, first in line 5: street turn 1"):
        assert score(rows).scores.conll_f1 == 1
    rows[4]["tokens"] = ["Oh", "no!"]
    with pytest.raises(CorefbenchError, match="street turn 1 has 2 tokens and the gold has 3"):
        score(rows)


def test_the_gold_in_a_jsonlines_file_is_never_taken_for_predictions(tmp_path, score):
    export(TOY.dialogues, tmp_path / "gold", format="jsonlines")
    one, two = map(json.loads, (tmp_path / "gold").read_text().splitlines())
    with pytest.raises(CorefbenchError, match="`predicted_clusters` is missing"):
        score([{**row, "predicted_clusters": None} for row in (one, two)])
    with pytest.raises(CorefbenchError, match="both `clusters` and 'pred_clusters'"):
        score([{**row, "pred_clusters": []} for row in (one, two)])
    shards = [
        save(tmp_path / "a", [{**one, "predicted_clusters": []}]),
        save(tmp_path / "b", [two]),
    ]
    with pytest.raises(CorefbenchError, match="b lacks `predicted_clusters`"):
        evaluate(shards, TOY)


def test_gold_of_singletons_alone_is_refused_when_they_are_dropped(score):
    gold = replace(TOY, dialogues=[dialogue("d", ("Ann", "I go", [(0, 1, "ann")]))])
    with pytest.raises(CorefbenchError, match="only singletons"):
        score(perfect_rows(gold), gold)


def test_words_that_have_moved_are_refused(tmp_path):
    def conll(words):
        rows = "".join(f"{word} {'(1)' if word in 'bf' else '-'}\n" for word in words)
        return f"#begin document (d)\n{rows}#end document\n"

    key = save(tmp_path / "key", conll("abcdefg"))
    with pytest.raises(CorefbenchError, match="words in other places; token 1 is 'x'"):
        evaluate(save(tmp_path / "r", conll("axbcdef")), key)
