"""Files as other tools write them: each is read rightly, or refused with its cause."""

import pytest

from corefbench import CorefbenchError, CorefbenchWarning, evaluate, load_gold, run
from corefbench.formats import read_dialogues, read_documents
from tests.builders import entities, save


def conll(text, separator="\t", name="(d); part 000"):
    """Rows end at `/`, and `~` is a space within a field, or a blank field."""
    rows = [
        separator.join("" if field == "~" else field.replace("~", " ") for field in row.split())
        for row in text.split("/ ")
    ]
    return "\n".join([f"#begin document {name}", *rows, "", "#end document", ""])


def shown(path, **reading):
    turns = [turn for dialogue in read_dialogues(path, **reading) for turn in dialogue.turns]
    return [(turn.speakers, turn.text) for turn in turns]


KEY = conll("d 0 0 Zorp (1) / d 0 1 fed - / d 0 2 itself (1)")
UD = conll(
    "1 I I PRON _ _ 2 nsubj _ _ Ann (1) / 2 fed feed VERB _ _ 0 root _ _ Ann _ / "
    "3 myself myself PRON _ _ 2 obj _ _ Ann (1)"
)
SEMEVAL = conll(
    "1 Zorps - zorp - N - - - 2 - su - - - - (1) / 2 fed - feed - V - - - 0 - ROOT - - - - - / "
    "3 themselves - self - P - - - 2 - obj - - - - (1)"
)


@pytest.mark.parametrize("inner", ["5", "5|5", "5|", "|5"])
def test_ids_repeated_inside_a_mention(tmp_path, inner):
    path = save(tmp_path / "f", conll(f"1 the (5 / 2 old {inner} / 3 kiln 5) / 4 it (5)"))
    assert entities(read_documents(path)) == [[[(0, 3), (3, 4)]]]
    assert evaluate(path, path).scores.conll_f1 == 1


@pytest.mark.parametrize("cells", [("5", "5", "5"), ("(5)", "-", "5"), ("B-5", "I-5", "O")])
def test_ids_without_any_brackets_are_not_lost(tmp_path, cells):
    path = save(tmp_path / "f", conll("1 a {} / 2 b {} / 3 c {}".format(*cells)))
    with pytest.raises(CorefbenchError, match=r"line 4: .*(not coreference|is in no mention)"):
        read_documents(path)


def test_coreference_in_another_column_is_not_scored_as_nothing(tmp_path):
    response = save(tmp_path / "r", conll("d 0 0 Zorp (1) _ / d 0 1 fed - _ / d 0 2 itself (1) _"))
    with pytest.raises(CorefbenchError, match="in column 5"):
        evaluate(response, save(tmp_path / "key", KEY))


def test_coreference_in_another_attribute_is_not_scored_as_nothing(tmp_path):
    rows = [
        ("Zorp", "coref_chains=unit-repr-id0"),
        ("fed", "_"),
        ("itself", "coref_chains=unit-id0"),
    ]
    text = "".join(
        f"{i}\t{word}" + "\t_" * 7 + f"\t{misc}\n" for i, (word, misc) in enumerate(rows, 1)
    )
    with pytest.raises(CorefbenchError, match=r"coref_chains.*`Entity`"):
        evaluate(save(tmp_path / "r", text), save(tmp_path / "key", KEY))


def test_a_mention_across_sentences_is_loaded(tmp_path):
    path = save(tmp_path / "f", conll("d 0 0 Zorp (1 / / d 0 0 Junior 1) / d 0 1 itself (1)"))
    with pytest.warns(CorefbenchWarning, match="1 turn joined"):
        [turn] = load_gold(path).dialogues[0].turns
    assert [mention.text for mention in turn.mentions] == ["Zorp Junior", "itself"]


@pytest.mark.parametrize(
    ("content", "columns", "right"),
    [
        (UD, "word=2,speaker=11", (["Ann"], "I fed myself")),
        (SEMEVAL, {"word": 2}, ([], "Zorps fed themselves")),
        (conll("I PRP (1) / fed VBD -"), "word=1", ([], "I fed")),
        (conll("1 I PRP (1) / 2 fed VBD -"), "word=2", ([], "I fed")),
        (conll("d 0 7 0 I (1) / d 0 7 1 fed -"), "word=5", ([], "I fed")),
        (
            conll("d 0 0 I - - - Al - 2 * (1) / d 0 1 fed - - - Al - 0 * -"),
            "Speaker = 8",
            (["Al"], "I fed"),
        ),
    ],
    ids=range(6),
)
def test_another_layout_must_be_named(tmp_path, content, columns, right):
    path = save(tmp_path / "f", content)
    with pytest.raises(CorefbenchError, match=r"(?s)not certain.*Line 2 has.*columns='word="):
        load_gold(path)
    assert shown(path, columns=columns) == [right]
    assert len(read_documents(path, speakers=False)) == 1


@pytest.mark.parametrize("columns", ["word=0", "2", "lemma=3", "word=2,speaker=2", "word=12"])
def test_columns_that_cannot_be(tmp_path, columns):
    with pytest.raises(CorefbenchError, match="columns"):
        load_gold(save(tmp_path / "f", UD), columns=columns)


def test_a_run_remembers_its_columns(tmp_path, cli):
    corpus, output = save(tmp_path / "f", UD), tmp_path / "pred.jsonl"
    cli("run", "rules", "--corpus", corpus, "--columns", "word=2,speaker=11", "-o", output)
    assert evaluate(output).scores.conll_f1 == evaluate(output, corpus).scores.conll_f1 == 1


@pytest.mark.parametrize("rest", ["", "* ", "* * * "])
@pytest.mark.parametrize("blank", ["~", "~~"])
def test_a_blank_word_shifts_nothing(tmp_path, blank, rest):
    words = ["I", blank, "won", "", blank]
    rows = [w and f"d 0 {i} {w} TAG - - - - Mrs~Ash * {rest}(1)" for i, w in enumerate(words)]
    path = save(tmp_path / "f", conll(" / ".join(rows)))
    assert shown(path) == [(["Mrs Ash"], "I _ won"), (["Mrs Ash"], "_")]
    assert read_documents(path, speakers=False)[0].token_count == 4


@pytest.mark.parametrize("word", ["~", "New~York"])
def test_between_spaces_a_blank_or_spaced_word_is_refused(tmp_path, word):
    rows = [f"d 0 {i} {w} TAG - - - - Ann * * -" for i, w in enumerate(["I", word, "won"])]
    with pytest.raises(CorefbenchError, match=r"line 3 has 1[24] columns.*blank"):
        shown(save(tmp_path / "f", conll(" / ".join(rows), " ")))


@pytest.mark.parametrize("names", [["Mrs~Ash", "Mrs~Birch", "Cy"], ["Mrs~Ash", "Mrs~Birch"]])
def test_names_with_spaces_need_tabs(tmp_path, names):
    text = " / / ".join(
        f"d 0 0 I na na na na na {name} na na (1) / d 0 1 won na na na na na {name} na na -"
        for name in names
    )
    with pytest.raises(CorefbenchError, match="speaker's name too: 'Mrs Ash'"):
        shown(save(tmp_path / "f", conll(text, " ")))
    if "Cy" in names:
        with pytest.raises(CorefbenchError, match="speaker's name too"):
            shown(tmp_path / "f", columns="word=4,speaker=10")
    speakers = [speaker for [speaker], _ in shown(save(tmp_path / "f", conll(text)))]
    assert speakers == [name.replace("~", " ") for name in names]


@pytest.mark.parametrize(
    "name", ["(d); part 000", "#begin document (d); part 0", "d_000", "D-0", "d.conll", "(d)"]
)
def test_an_id_in_another_spelling(tmp_path, name):
    response = save(tmp_path / "r", [{"doc_key": name, "clusters": [[[0, 0], [2, 2]]]}])
    assert evaluate(response, save(tmp_path / "key", KEY)).scores.conll_f1 == 1


def test_a_spelling_that_fits_two_documents_fits_none(tmp_path):
    key = save(tmp_path / "key", conll("a (1)", name="a-b") + conll("a (1)", name="a/b"))
    with pytest.raises(CorefbenchError, match="'a_b' is not in the gold"):
        evaluate(save(tmp_path / "r", [{"doc_key": "a_b", "clusters": []}]), key)


def test_objects_without_newlines_between_them(tmp_path):
    key = save(tmp_path / "key", KEY + conll("a (1)", name="e"))
    text = (
        '{"doc_key": "d", "predicted_clusters": [[[0, 0], [2, 2]]]}'
        '{"doc_key": "e", "predicted_clusters": [[[0, 0]]]}'
    )
    assert evaluate(save(tmp_path / "r", text), key).scores.conll_f1 == 1


@pytest.mark.parametrize("marked", ["0a", "0[1/2]", "0,1", "0+1"])
def test_a_dialects_marks_are_no_part_of_an_id(tmp_path, marked):
    path = save(tmp_path / "f", conll(f"red ({marked}) / kilns ({marked}) / they (0) / too (0)"))
    with pytest.raises(CorefbenchError, match=r"line 2: the id .* marks"):
        evaluate(path, path)
    with pytest.warns(CorefbenchWarning, match="Left out 2 such spans"):
        assert "skipped:2" in str(evaluate(path, path, skip_unsupported=True).signature)


def test_ids_that_only_look_marked(tmp_path):
    path = save(tmp_path / "f", conll("a (1a) / b (1b) / c (1a)"))
    assert entities(read_documents(path)) == [[[(0, 1), (2, 3)], [(1, 2)]]]


def test_an_unbalanced_bracket_can_be_left_out(tmp_path):
    path = save(tmp_path / "f", KEY.replace("fed\t-", "fed\t(2"))
    with pytest.raises(CorefbenchError, match="skip_unsupported=True"):
        load_gold(path)
    with pytest.warns(CorefbenchWarning, match="left out 1 unbalanced"):
        result = run("rules", load_gold(path, skip_unsupported=True))
    assert "skipped:1" in str(result.evaluation.signature)


def _two_sentences(path, row, mia="(2)", her="(2)"):
    said = {"Ann": [("I", "(1)"), ("met", "-"), ("Mia", mia)], "Bo": [("Call", "-"), ("her", her)]}
    sentences = [
        "".join(row.format(n=n, who=who, word=w) + f" {cell}\n" for n, (w, cell) in enumerate(rows))
        for who, rows in said.items()
    ]
    return save(path, "#begin document (d)\n" + "\n".join(sentences) + "#end document\n")


@pytest.mark.parametrize(
    ("row", "speakers"),
    [
        ("d t{n} {word}", []),
        ("d 0 s1_{n} {word}", []),
        ("d {who} {n} {word} - - - - - {who} *", ["Bo"]),
        ("d 0 {n} {word} - - - - - {who} 0.5 *", ["Bo"]),
    ],
)
def test_ids_labels_and_times_leave_the_usual_columns_certain(tmp_path, row, speakers):
    (dialogue,) = read_dialogues(_two_sentences(tmp_path / "d.conll", row))
    assert (dialogue.turns[1].tokens, dialogue.turns[1].speakers) == (["Call", "her"], speakers)


def test_a_speaker_before_the_word_is_read_only_if_named(tmp_path):
    path = _two_sentences(tmp_path / "d.conll", "{who} {word}")
    with pytest.raises(CorefbenchError, match="not certain which holds the speakers"):
        read_dialogues(path)
    assert shown(path, columns="word=2,speaker=1")[1] == (["Bo"], "Call her")


def test_a_documents_name_before_the_word_is_no_speaker(tmp_path):
    text = "".join(conll(f"{n} I (1) / {n} won -", name=f"({n})") for n in ("first", "second"))
    assert shown(save(tmp_path / "f", text)) == [([], "I won")] * 2


def test_an_id_with_a_letter_in_several_sentences_is_an_entity(tmp_path):
    path = _two_sentences(tmp_path / "d.conll", "{word}", mia="(1a)", her="(1a)")
    (dialogue,) = read_dialogues(path)
    assert [m.entities for t in dialogue.turns for m in t.mentions] == [["1"], ["1a"], ["1a"]]


@pytest.mark.parametrize("cells", [("(1_(2)", "1)"), ("(2)_(1", "1)")])
def test_brackets_joined_by_an_underscore(tmp_path, cells):
    path = save(tmp_path / "f", conll("0 his {} / 1 kiln {} / 2 he (2)".format(*cells)))
    assert entities(read_documents(path)) == [[[(0, 1), (2, 3)], [(0, 2)]]]


def test_an_underscore_within_an_id_joins_nothing(tmp_path):
    path = save(tmp_path / "f", conll("a (1_2) / b (1_2 / c 1_2) / d (1)"))
    assert entities(read_documents(path)) == [[[(0, 1), (1, 3)], [(3, 4)]]]


def test_a_name_tag_is_no_speaker(tmp_path):
    path = save(
        tmp_path / "f", conll("d 0 0 Zorp N * z sg - (PER*) (1) / d 0 1 ran V * r sg - - -")
    )
    with pytest.raises(CorefbenchError, match="not certain which holds the speakers"):
        shown(path)
    assert shown(path, columns="word=4") == [([], "Zorp ran")]


def test_between_tabs_a_cell_may_hold_many_spaces(tmp_path):
    path = save(tmp_path / "f", conll("all Ann (P1)~|~(P2)~|~(P3) (1) / here Ann - -"))
    assert shown(path, columns="word=1,speaker=2") == [(["Ann"], "all here")]


@pytest.mark.parametrize("separator", ["\t\t", " \t", "\t "])
def test_tabs_that_only_set_columns_apart(tmp_path, separator):
    text = conll("d 0 0 I - - - - - Ann * (1) / d 0 1 won - - - - - Ann * -", separator)
    assert shown(save(tmp_path / "f", text)) == [(["Ann"], "I won")]


@pytest.mark.parametrize("row", ["d 0 {n} {word}\t", "d 0\t{n}\t{word}\tTAG\t", "{n} {word}\t"])
def test_spaces_and_tabs_in_every_row_both_separate(tmp_path, row):
    path = _two_sentences(tmp_path / "d.conll", row)
    assert read_documents(path, speakers=False)[0].tokens == ["I", "met", "Mia", "Call", "her"]


def test_between_tabs_a_row_that_lacks_its_word_is_refused(tmp_path):
    rows = [f"d 0 {i} {w} TAG - - - - Ann * * -" for i, w in enumerate(["I", "", "won"])]
    with pytest.raises(CorefbenchError, match=r"line 3 has 12 columns"):
        shown(save(tmp_path / "f", conll(" / ".join(rows))))
