"""A dialogue holds all that its file does, through copies and our own formats."""

import copy
import json
import pickle
import warnings

import pytest
from hypothesis import given, settings
from msgspec.structs import replace

import corefbench
from corefbench import CorefbenchError, evaluate, load_gold
from corefbench.formats import document_of, read_documents
from corefbench.schema import EmptyNode
from tests.builders import save
from tests.formats.test_conllua import TALK, conllua
from tests.scoring import corefud
from tests.scoring.corefud import conllu

pytestmark = pytest.mark.filterwarnings("ignore:ignored 1 head")
COREFUD = conllu(
    "(e1-x-2 e1) ~1:obj~(e2-x-1) (e3-x-1)|SplitAnte=e1<e3,e2<e3",
    "~1:nsubj~(e2-x-1) (e1[1/2]-x-2) _ (e1[2/2]-x-2) (e3-x-1)",
)
INTERRUPTED = conllua(
    "# turn_id = 1",
    "the (EntityID=1|MarkableID=a|Min=3)",
    "# turn_id = 2",
    "yes",
    "# turn_id = 3",
    "kiln (EntityID=1|MarkableID=a)",
    "it (EntityID=1|MarkableID=b|Min=4)",
)
FILES = {
    "corefud": (COREFUD, {"convention": "corefud", "plurals": "split-antecedent"}),
    "ua": (TALK, {"convention": "ua", "match": "partial"}),
    "interrupted": (INTERRUPTED, {"convention": "ua", "match": "partial"}),
}


def outcome(predictions, gold, rules):
    result = evaluate(predictions, gold, **rules)
    return result.scores.conll_f1, result.signature.gold, result.signature.skipped


def test_heads_parts_zeros_and_split_antecedents_are_fields(tmp_path):
    first, second = load_gold(save(tmp_path / "f", COREFUD)).dialogues[0].turns
    assert [(m.start, m.end, m.head, m.split_antecedents) for m in first.mentions] == [
        (0, 2, (1, 2), []),
        (2, 2, (2, 2), []),
        (2, 3, (2, 3), ["e1", "e2"]),
    ]
    zero, gapped, plain = second.mentions
    assert (zero.text, zero.empty_nodes) == ("", [EmptyNode(0, 1, 0, "1:nsubj")])
    assert (gapped.parts, gapped.head) == ([(0, 1), (2, 3)], (2, 3))
    assert second.plain_mentions == second.singular_mentions == [plain]
    assert corefbench.Utterance.of(second, gold_mentions=True).mentions[0].start == plain.start


def test_a_mention_that_goes_on_in_a_later_turn_stays_within_its_own(tmp_path):
    turns = load_gold(save(tmp_path / "f", INTERRUPTED)).dialogues[0].turns
    [mention] = turns[0].mentions
    assert (len(turns), mention.text, mention.end) == (3, "the", 1)
    assert (mention.parts, mention.head) == ([(0, 1), (2, 3)], (2, 3))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("way", ["replace", "deepcopy", "pickle", "turns", "parquet"])
def test_a_copy_scores_as_its_file(tmp_path, name, way):
    text, rules = FILES[name]
    path = save(tmp_path / "f", text)
    gold = load_gold(path)
    if way == "turns":
        corefbench.export(gold.dialogues, tmp_path / "turns")
        again = load_gold(tmp_path / "turns")
        assert evaluate(tmp_path / "turns", gold, **rules).scores.conll_f1 == 1
    elif way == "parquet":
        again = load_gold(corefbench.prepare(path, tmp_path / "prepared"))
        assert evaluate(corefbench.load_dataset(path, "test"), gold, **rules).scores.conll_f1 == 1
    else:
        copied = {"replace": replace, "deepcopy": copy.deepcopy}.get(
            way, lambda dialogue: pickle.loads(pickle.dumps(dialogue))
        )
        again = replace(gold, dialogues=[*map(copied, gold.dialogues)])
    assert [t.mentions for t in again.dialogues[0].turns] == [
        t.mentions for t in gold.dialogues[0].turns
    ]
    assert outcome(path, again, rules) == outcome(path, path, rules)
    assert outcome(path, again, rules)[0] == 1


@pytest.mark.parametrize("turns", ["sentence", "speaker"])
def test_other_turns_keep_the_heads(tmp_path, turns):
    text = COREFUD.replace("\n\n0.1", "\n\n# speaker = A\n0.1").replace(
        "\n1\t", "\n# speaker = A\n1\t"
    )
    path = save(tmp_path / "f", text)
    assert evaluate(path, load_gold(path, turns=turns), convention="corefud").scores.conll_f1 == 1


def test_a_keys_dialogues_are_those_of_the_corpus(tmp_path):
    path = save(tmp_path / "f", COREFUD.replace("-x-", "--"))
    [dialogue] = evaluate(path, path, convention="corefud").gold.dialogues
    assert [dialogue] == [pickle.loads(pickle.dumps(dialogue))] == load_gold(path).dialogues


def test_an_export_without_labels_has_none(tmp_path):
    dialogues = load_gold(save(tmp_path / "f", COREFUD)).dialogues
    corefbench.export(dialogues, tmp_path / "out", labels=False)
    assert "e1" not in (tmp_path / "out").read_text()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(corefud.mentions())
def test_any_mentions_come_back_from_turns_as_the_same_nodes(tmp_path_factory, marked):
    def described(document):
        nodes, names = document.nodes, document.entity_names
        rows = [(a, b, names[entity], *head) for a, b, entity, *head in nodes.mentions.tolist()]
        return sorted((row, nodes.parts.get(i, [])) for i, row in enumerate(rows)), nodes.empty

    path = save(tmp_path_factory.getbasetemp() / "nodes", corefud.written(marked))
    with warnings.catch_warnings(action="ignore"):
        corefbench.export(load_gold(path).dialogues, out := path.with_name("turns"), overwrite=True)
    [dialogue] = load_gold(out).dialogues
    assert described(document_of(dialogue)) == described(read_documents(path)[0])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"head": [2, 3]}, r"`head` \[2, 3\], which is no span within it"),
        ({"head": [1, 1]}, "no span within it"),
        ({"head": 1}, "Expected `array"),
        ({"parts": [[1, 2], [0, 1]]}, "not in order"),
        ({"parts": [[0, 1], [2, 9]]}, "past the dialogue's end"),
        ({"end": 0}, "not a span"),
    ],
)
def test_heads_and_parts_that_cannot_be(tmp_path, fields, message):
    mention = {"start": 0, "end": 2, "entity": 1} | fields
    row = {"dialogue_id": "d", "turn": 0, "tokens": [*"abc"], "mentions": [mention]}
    with pytest.raises(CorefbenchError, match=message):
        load_gold(save(tmp_path / "f", [row]))


def exported_rows(tmp_path, text):
    path = save(tmp_path / "f", text)
    corefbench.export(load_gold(path).dialogues, tmp_path / "turns")
    return path, [*map(json.loads, (tmp_path / "turns").read_text().splitlines())]


@pytest.mark.parametrize("name", ["corefud", "ua"])
def test_answers_added_to_exported_turns_are_what_is_scored(tmp_path, name):
    text, rules = FILES[name]
    path, rows = exported_rows(tmp_path, text)
    added = [r | {"mentions": [m | {"entity": "x"} for m in r["mentions"]]} for r in rows]
    replaced = [r | {"mentions": [m | {"entities": ["x"]} for m in r["mentions"]]} for r in rows]
    with warnings.catch_warnings(action="ignore"):
        assert outcome(added, path, rules) == outcome(replaced, path, rules)
    assert outcome(replaced, path, rules)[0] < 0.9


def test_turns_with_heads_may_be_missing_or_have_other_spans(tmp_path):
    path, (first, _) = exported_rows(tmp_path, COREFUD)
    first["mentions"][0]["end"] = 1  # Its head and text are now stale.
    with pytest.warns(corefbench.CorefbenchWarning, match="1 turn is missing"):
        result = evaluate([first], path, convention="corefud", match="exact", allow_missing=True)
    assert result.missing_turns == 1


def test_a_key_without_any_min_scores_alike_by_every_route(tmp_path):
    key = conllua("a (EntityID=1|MarkableID=a", "b )", "c (EntityID=1|MarkableID=b)")
    response = [{"doc_key": "talk/1", "clusters": [[[0, 0], [2, 2]]]}]
    path, rules = save(tmp_path / "key", key), FILES["ua"][1]
    with warnings.catch_warnings(action="ignore"):
        scores = [
            outcome(save(tmp_path / "r", response), g, rules) for g in (path, load_gold(path))
        ]
    assert scores[0] == scores[1]
    assert scores[0][0] < 0.5
