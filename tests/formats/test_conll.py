import re

import pytest

from corefbench import CorefbenchError, CorefbenchWarning
from corefbench.formats import read_dialogues, read_documents, source
from tests.builders import entities, save

WORDS = ["Ann", "'s", "#", "8)", "a\u00a0b", "she"]
CELLS = ["(1|(2)", "-", "1)", "-", "(1)", "(2)"]
EXPECTED = [[[(0, 1), (5, 6)], [(0, 3), (4, 5)]]]
TWELVE = "x/y\t0\t{i}\t{word}\t-\t-\t-\t-\t-\tBo\t*\t{cell}"


def conll(row=TWELVE, cells=CELLS, header="#begin document (x/y); part 000"):
    rows = [
        row.format(i=i, word=w, cell=c) for i, (w, c) in enumerate(zip(WORDS, cells, strict=True))
    ]
    return "\n".join([header, *rows[:4], "", *rows[4:], "", "#end document", ""])


@pytest.fixture(params=[7, 64, 2**19])
def read(request, tmp_path, monkeypatch):
    """Read with blocks that end everywhere, too."""
    monkeypatch.setattr(source, "_BLOCK_BYTES", request.param)
    return lambda text: read_documents(save(tmp_path / "file", text))


@pytest.mark.parametrize(
    "text",
    [
        conll(),
        conll().replace("\t", "   "),
        conll().replace("\n", " \t\r\n"),
        conll().replace("\n", "\r"),
        conll("x/y 0 {i} {word} {cell}"),
        conll("{i}\t{word}\t{cell}"),
        conll("{word} {cell}"),
        conll("{word} {word} {cell}"),
        conll("{word} {cell}").replace("\n\n", "\n\n# -----\n"),
        conll("x 0 {i} {word} - {cell}").replace("b - ", "b ").replace("she - ", "she "),
        conll(cells=[cell.replace("-", "_") for cell in CELLS]),
        conll(cells=["(1(2)", *CELLS[1:]]),
        conll(cells=[re.sub(r"\d", r"set-\g<0>é", cell) for cell in CELLS]),
        conll(header="# BEGIN Document (x/y); Part 0"),
        conll(header="# made by hand\n\n#begin document (x/y);part 00\n# a note (1)"),
        conll().replace("#end document", "# End Document"),
        conll().replace("\n\n", "\n\n\n# a comment -\n"),
    ],
)
def test_spellings_of_one_document(read, text):
    (document,) = read(text)
    assert entities([document]) == EXPECTED
    assert (document.name, document.tokens, document.turn_lengths) == ("x/y_0", WORDS, [4, 2])


def test_a_close_before_an_open_of_the_same_entity(read):
    assert entities(read(conll(cells=["(1", "1)|(1", "1)", "(1", "(1", "1)1)"]))) == [
        [[(0, 2), (1, 3), (3, 6), (4, 6)]]
    ]


def test_a_repeated_span_stays_in_the_entity_that_appears_first(read):
    with pytest.warns(CorefbenchWarning, match="2 repeated spans, the first at line 3") as caught:
        documents = read(conll(cells=["(9)", "(1)|(9)", "(1)(1)", "-", "-", "-"]))
    assert entities(documents) == [[[(0, 1), (1, 2)], [(2, 3)]]]
    assert len(caught) == 1


def test_ids_are_local_to_a_part(read):
    documents = read(conll() + conll(header="#begin document (x/y); part 012"))
    assert [document.name for document in documents] == ["x/y_0", "x/y_12"]
    assert entities(documents) == EXPECTED * 2


def test_words_and_speakers_between_tabs_may_hold_spaces(read):
    (document,) = read(conll().replace("Bo", "Bo Ray").replace("Ann", "Ann Lee"))
    assert document.speakers == [["Bo Ray"], ["Bo Ray"]]
    assert document.tokens == ["Ann Lee", *WORDS[1:]]
    assert entities([document]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conll(cells=["(1", *"-----"]), r"line 2: '\(1' is never closed"),
        (conll(cells=[*"-----", "3)"]), r"line 8: '3\)' closes a mention that is not open"),
        (conll(cells=["(1", *"-----"]) + conll(cells=["1)", *"-----"]), "unbalanced.*2 problems"),
        (conll(cells=["1", *"-----"]), "line 2: the last column is '1'"),
        (conll(cells=["(ARG0*)", *"-----"]), "line 2: the last column"),
        (conll().replace("\t-\tBo\t*\t1)", ""), "line 4: 8 columns.*cut off"),
        (conll().replace("#end document\n", ""), "line 1: x/y_0 has no `#end document`"),
        (conll() + "x 0 0 word -\n", "line 11: a row outside"),
        (conll() * 2, r"line 11: the dialogue x/y_0 is repeated \(first on line 1\)"),
        (conll(cells=["(1" * 1001, "1)" * 1001, *"----"]), "limit of 1,000"),
        (conll(cells=["(1" * 600] * 2 + ["1)" * 600] * 2 + [*"--"]), "line 3: .*nested deeper"),
        (conll().split("\n", 1)[1], "line 1: .*starts no format"),
        (conll(cells=["(1)| (2", "2)", *"----"]), "line 2: .*space between its brackets"),
    ],
    ids=range(13),
)
def test_faults_are_named(read, text, message):
    with pytest.raises(CorefbenchError, match=message):
        read(text)


def test_a_corpus_joins_the_turns_that_a_mention_crosses(tmp_path):
    path = save(tmp_path / "file", conll(cells=["(1", *"----", "1)"]))
    assert entities(read_documents(path)) == [[[(0, 6)]]]
    with pytest.warns(CorefbenchWarning, match="1 turn joined to the one before"):
        ((turn,),) = (dialogue.turns for dialogue in read_dialogues(path))
    assert [(m.start, m.end) for m in turn.mentions] == [(0, 6)]
    assert len(turn.sentence_starts) == 2


@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_control_character_is_part_of_its_word(read, separator):
    (document,) = read(conll().replace("Ann", "\x08A\x01nn").replace("\t", separator))
    assert document.tokens == ["\x08A\x01nn", *WORDS[1:]]
