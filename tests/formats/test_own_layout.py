"""Predictions written in another format, and into the gold's own file."""

import pytest

from corefbench import CorefbenchWarning, CorpusSpec, evaluate, export_predictions, load_gold, run
from corefbench.formats import read_dialogues
from corefbench.formats.source import read_bytes
from tests.builders import TOY, perfect_rows, save

CONLL = """\
# made by a tool
#begin document (d); part 000
d  0  0  Zorp    NNP  {}
d  0  1  fed     VBD  {}
# a comment
d  0  2  itself  PRP  {}

#end document
"""
CONLLU = """\
# newdoc id = d
# global.Entity = {}
# sent_id = 1
1-2\tZorp's\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No
1\tZorp\tZorp\tPROPN\t_\t_\t0\troot\t_\t{}
2\t's\tbe\tAUX\t_\t_\t1\tcop\t_\t{}
2.1\t_\t_\tPRON\t_\t_\t_\t_\t1:nsubj\t{}
3\titself\titself\tPRON\t_\t_\t1\tobj\t_\t{}

"""
UA = """\
# global.columns = ID FORM IDENTITY BRIDGING
# newdoc id = d
1\tZorp\t{}\t_
2\tfed\t{}\t_
3\titself\t{}\t{}

"""
PREDICTED = [{"doc_key": "d", "clusters": [[[0, 1], [1, 1]]]}]
LITBANK = "#begin document (d); part 0\n{}\n#end document\n".format(
    "".join(f"d\t0\t{i}\t{w}" + "\t_" * 8 + "\t{}\n" for i, w in enumerate(["a", "b", "c"]))
)


@pytest.mark.parametrize(
    ("gold", "right"),
    [
        (CONLL.format("(7)", "-", "(7)"), CONLL.format("(0", "0)|(0)", "-")),
        (CONLL.format("_", "_", "_"), CONLL.format("(0", "0)|(0)", "_")),
        (LITBANK.format("(7)", "", "(7)"), LITBANK.format("(0", "0)|(0)", "")),
        (
            CONLLU.format(
                "eid-etype-head",
                "Entity=(e7-person-1)|Gloss=a b",
                "_",
                "Entity=(e7-person-1)",
                "Bridge=e7<e8|Entity=(e8-person-1)|SplitAnte=e7<e8",
            ),
            CONLLU.format(
                "eid-etype-head-other", "Gloss=a b|Entity=(e1--1", "Entity=e1)(e1--1)", "_", "_"
            ),
        ),
        (
            UA.format("_", "_", "(EntityID=7|MarkableID=m)", "(MarkableID=m|Rel=part)"),
            UA.format(
                "(EntityID=1|MarkableID=markable_1", ")(EntityID=1|MarkableID=markable_2)", "_", "_"
            ),
        ),
    ],
    ids=["conll", "unlabelled", "litbank", "conllu", "conllua"],
)
def test_only_the_coreference_is_replaced(tmp_path, cli, gold, right):
    predictions, corpus = save(tmp_path / "p", PREDICTED), save(tmp_path / "gold", gold)
    assert cli("export", predictions, "--corpus", corpus, "-o", "-").out == right


def test_a_blank_last_column_is_no_blank_word(tmp_path):
    [dialogue] = read_dialogues(
        save(tmp_path / "f", LITBANK.format("(7)", "", "")), columns="word=4"
    )
    assert dialogue.turns[0].text == "a b c"


def test_no_gold_label_stays_in_a_dialogue_that_was_not_run(tmp_path):
    document = CONLL.format("(7)", "-", "(7)")
    corpus = save(tmp_path / "gold", document + document.replace("(d)", "(e)"))
    run("rules", CorpusSpec(corpus), tmp_path / "p", max_dialogues=1)
    with pytest.warns(CorefbenchWarning, match="1 dialogue of gold"):
        export_predictions(tmp_path / "p", None, tmp_path / "out")
    assert (tmp_path / "out").read_text().endswith(CONLL.format(*"---").replace("(d)", "(e)"))


@pytest.mark.parametrize("format", ["turns", "conll", "conllu", "jsonlines"])
def test_exported_predictions_score_the_same(tmp_path, format):
    gold = load_gold("sample")
    scores = run("rules", gold, tmp_path / "p").evaluation.scores
    export_predictions(tmp_path / "p", gold, tmp_path / "out", format=format)
    assert evaluate(tmp_path / "out", gold).scores.conll_f1 == scores.conll_f1 < 1


def test_plurals_stay_where_the_format_has_them(tmp_path):
    rows = perfect_rows()
    rows[2]["mentions"].append({"start": 0, "end": 1, "entities": ["ann", "zoe"]})
    export_predictions(save(tmp_path / "p", rows), TOY, tmp_path / "out")
    turn = read_dialogues(tmp_path / "out")[0].turns[2]
    assert [(m.text, len(m.entities)) for m in turn.mentions] == [
        ("We", 2),
        ("him", 1),
        ("the cat", 1),
    ]


@pytest.mark.parametrize("output", ["p", "gold"])
def test_neither_input_is_replaced(tmp_path, cli, output):
    predictions, corpus = (
        save(tmp_path / "p", PREDICTED),
        save(tmp_path / "gold", CONLL.format(*"---")),
    )
    result = cli("export", predictions, "--corpus", corpus, "-o", tmp_path / output, "--overwrite")
    assert "is also an input" in result.err


def test_a_run_is_exported_onto_the_corpus_that_it_names(tmp_path, cli):
    pred, out = tmp_path / "pred.jsonl", tmp_path / "out.conll"
    cli("run", "rules", "--corpus", "sample", "-o", pred)
    assert cli("export", pred, "-o", out).status == 0
    assert out.read_text().startswith("#begin document")
    assert evaluate(out, load_gold("sample")).scores.conll_f1 == evaluate(pred).scores.conll_f1


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("key.conll", b"#begin document"),
        ("KEY.v4_gold_CONLL.gz", b"#begin document"),
        ("key.conllu", b"# newdoc"),
        ("key.CONLLUA", b"# global.columns"),
        ("key.jsonlines", b'{"doc_key"'),
        ("key.csv", b"dialogue_id,"),
        ("key.txt", b"== "),
        ("key.jsonl", b'{"corpus"'),
        ("key", b'{"corpus"'),
    ],
)
def test_the_suffix_chooses_the_format(tmp_path, cli, name, start):
    assert cli("export", "sample", "-o", tmp_path / name).status == 0
    assert read_bytes(tmp_path / name).startswith(start)


def test_a_suffix_of_a_format_that_is_not_written_is_refused(tmp_path, cli):
    assert (
        "no format is written as .parquet"
        in cli("export", "sample", "-o", tmp_path / "a.parquet").err
    )
