"""Predictions without heads get them from the gold, in scoring and on export."""

import pytest

import corefbench
from corefbench import CorefbenchError, CorpusSpec, evaluate, export_predictions, load_gold
from corefbench.formats import read_documents
from corefbench.formats.nodes import STRIDE
from corefbench.tasks.coref.heads import heads_from_gold
from tests.builders import perfect_rows, save
from tests.scoring.corefud import HEADER, conllu

WORDS = [("The", 3), ("old", 3), ("kiln", 4), ("broke", 0), ("its", 6), ("door", 4)]
CELLS = ["(e1-x-3", "", "e1)", "", "(e2-x-2(e1-x-1)", "e2)"]


def parsed(cells=CELLS):
    rows = [
        f"{n}\t{word}\t_\t_\t_\t_\t{parent}\tdep\t_\t{'Entity=' + cell if cell else '_'}\n"
        for n, ((word, parent), cell) in enumerate(zip(WORDS, cells, strict=True), 1)
    ]
    return f"# newdoc id = d\n{HEADER}\n" + "".join(rows) + "\n"


def rows(*spans):
    mentions = [{"start": start, "end": end, "entity": 1} for start, end in spans]
    return [{"dialogue_id": "d", "turn": 0, "mentions": mentions}]


def score(predictions, gold):
    return evaluate(predictions, gold, convention="corefud").scores.conll_f1


@pytest.mark.parametrize("route", ["key", "corpus", "turns", "parquet"])
@pytest.mark.parametrize(("first", "right"), [((0, 3), True), ((1, 3), True), ((0, 2), False)])
def test_a_span_has_the_head_that_the_tree_gives_it(tmp_path, route, first, right):
    gold = path = save(tmp_path / "key", parsed())
    if route == "turns":
        corefbench.export(load_gold(path).dialogues, gold := tmp_path / "turns")
    elif route != "key":
        gold = load_gold(path if route == "corpus" else corefbench.prepare(path, tmp_path / "p"))
    assert (score(rows(first, (4, 5)), gold) == 1) == right


def test_without_trees_a_gold_span_has_its_head(tmp_path):
    key = save(tmp_path / "key", conllu("(e1-x-3 _ e1) _ (e1-x-1)"))
    result = evaluate(rows((0, 3), (4, 5)), key, convention="corefud")
    assert result.scores.conll_f1 == 1
    assert str(result.signature).endswith("|predicted-heads:from-gold")
    assert result.signature == evaluate(key, key, convention="corefud").signature
    assert score(rows((1, 3), (4, 5)), key) < 1


def test_a_head_that_is_given_stands(tmp_path):
    key, predicted = save(tmp_path / "key", parsed()), rows((0, 3), (4, 5))
    predicted[0]["mentions"][0]["head"] = [0, 1]
    assert score(predicted, key) < 1
    assert score(save(tmp_path / "r", parsed().replace("e1-x-3", "e1-x-1")), key) < 1


@pytest.mark.parametrize("format", [None, "turns"])
def test_an_export_onto_a_file_without_labels_has_the_heads(tmp_path, format):
    key, blind = save(tmp_path / "key", parsed()), save(tmp_path / "blind", parsed([""] * 6))
    predictions = save(tmp_path / "p", rows((1, 3), (4, 5)))
    export_predictions(predictions, CorpusSpec(blind), tmp_path / "out", format=format)
    result = evaluate(tmp_path / "out", key, convention="corefud")
    assert (result.scores.conll_f1, result.signature.takes_heads) == (1, False)
    assert format or "Entity=(e1--2\n" in (tmp_path / "out").read_text()


@pytest.mark.parametrize("match", ["head", "partial"])
def test_a_gold_without_heads_cannot_be_matched_by_them(tmp_path, match):
    key = save(tmp_path / "key", conllu("(e1 e1) (e1)"))
    with pytest.raises(CorefbenchError, match=r"no heads.*match='exact'"):
        evaluate(key, key, match=match)


@pytest.mark.parametrize(
    "parents", [(2, 1, 2, 0, 6, 5), (9, 9, 9, 0, 9, 9), ("x", "²", "1.x", 0, "-1", ".")]
)
def test_a_broken_tree_gives_a_word_of_the_span_or_none(tmp_path, parents):
    lines = [line.split("\t") for line in parsed().split("\n")]
    for fields, parent in zip(lines[2:], parents, strict=False):
        fields[6] = str(parent)
    [key] = read_documents(save(tmp_path / "key", "\n".join(map("\t".join, lines))))
    heads = heads_from_gold(key, key.mentions, {})[:, 0] // STRIDE - 1
    assert ((key.mentions[:, 0] <= heads) & (heads < key.mentions[:, 1])).all()


@pytest.mark.slow
def test_gentles_own_spans_get_nearly_all_of_its_heads(real_extra):
    gold = load_gold(real_extra("gentle/gentle-key.conllu.gz"))
    result = evaluate(perfect_rows(gold), gold, convention="corefud")
    assert result.scores.metrics["mentions"].precision > 0.995


def test_an_export_that_can_write_no_head_says_so(tmp_path):
    blind, predictions = (
        save(tmp_path / "b", conllu("_ _ _ _ _")),
        save(tmp_path / "p", rows((0, 2))),
    )
    with pytest.warns(corefbench.CorefbenchWarning, match="no tree for 1 mention"):
        export_predictions(predictions, CorpusSpec(blind), tmp_path / "out")


def test_a_run_that_could_not_be_scored_does_not_start(tmp_path):
    with pytest.raises(CorefbenchError, match="no heads"):
        corefbench.run("rules", load_gold("sample"), tmp_path / "p", convention="corefud")
    assert not (tmp_path / "p").exists()
