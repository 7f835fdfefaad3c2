"""LDC's `.coref` format, on invented files and on GUM written in it."""

import pytest

from corefbench.errors import CorefbenchError
from corefbench.formats import document_of
from corefbench.loaders import load_gold
from tests.loaders.sources import COREF, check_schema, load_noting, mentions_of, turns_of, write

PARSE = """\
(TOP (S (NP (PRP You)) (VP (VBP hope) (S (NP (-NONE- *PRO*-1))
    (VP (TO to) (VB join) (NP (JJ Riga-based) (NN R&D) (-NONE- *T*-2))))) (. /?)))

(TOP (NP (NNP Bo) (, ,) (DT a) (NN fan) (-LRB- -LRB-) (NFP *hugs*) (NFP <3) (-RRB- -RRB-)))

(TOP (S (PRP It) (VBZ says) (SBAR (-NONE- 0) (PRP we) (VBD scored) (CD 0)) (. /.)))
"""


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "chat.coref", COREF)


def test_traces_escapes_and_chains(path):
    gold, notes = load_noting(path)
    check_schema(gold)
    assert [(turn.dialogue_id, turn.text) for turn in turns_of(gold)] == [
        ("chat_0", "You hope to join Riga-based R&D ?"),
        ("chat_0", "Bo , a fan ( *hugs* <3 )"),
        ("chat_1", "It says 0 we scored 0 ."),
    ]
    assert mentions_of(gold) == [
        ("You", "4"),
        ("Riga-based", "7"),
        ("Riga-based R&D", "x-9"),
        ("Bo , a fan", "4"),
        ("It", "4"),
    ]
    assert "tells from traces: 2" in notes


def test_the_speaker_attribute_is_gold_and_never_the_speaker(path):
    gold, notes = load_noting(path)
    assert [turn.speakers for turn in turns_of(gold)] == [[], [], []]
    assert "for want of a .speaker file: 1" in notes


@pytest.mark.parametrize(
    ("content", "speakers"),
    [
        ("0.0 1.5 Ann_Lee female native\n", [["Ann_Lee"], [], []]),
        ("-\n- - - - -\n3 4 Cy male native\n", [[], [], ["Cy"]]),
    ],
)
def test_siblings(path, content, speakers):
    write(path.with_suffix(".parse"), PARSE)
    write(path.with_suffix(".speaker"), content)
    turns = turns_of(load_gold(path))
    assert [turn.speakers for turn in turns] == speakers
    assert turns[2].text == "It says we scored 0 ."


def test_a_span_that_widens_onto_another_is_kept_once(path):
    gold, notes = load_noting(write(path, COREF.replace(" R-AMP-D", "")))
    assert mentions_of(gold)[1:3] == [("Riga-based", "x-9"), ("Bo , a fan", "4")]
    assert "1 repeated span, the first at chat_0 turn 0" in notes


def test_as_editors_save_it(path):
    expected, _ = load_noting(path)
    resaved = COREF.replace("COREF", "coref").replace('ID="4"', "id=4").replace("\n", " \n\n")
    path.write_text(resaved, encoding="utf-16", newline="\r\n")
    assert load_noting(path)[0] == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</DOC>", "", "has no </DOC>"),
        ("</DOC>", "</DOC>\nmore", "line 10: expected nothing after </DOC>"),
        ('<TEXT PARTNO="000">', "<HEADLINE>", "line 2: expected <TEXT> or </DOC>"),
        ('"001"', '"0"', "line 6: part 0 is repeated"),
        ("says", "<TURN>", "line 7: '<TURN>' is not"),
        ("It</COREF>", "It", "line 7: a <COREF> is not closed"),
        ("says", "says</COREF>", "line 7: </COREF> closes a mention that is not open"),
        (">It<", "><", "line 7: COREF '4' covers no text"),
        ('E_OFF="6"', 'E_OFF="10"', "line 3: COREF '7' covers no text"),
        ('E_OFF="6"', 'E_OFF="-1"', "line 3: E_OFF is '-1', not a number"),
        ("E_OFF", "MIN", "line 3: COREF has the unknown attribute 'MIN'"),
        ("APPOS", "BRIDGE", "line 4: COREF needs an ID, and TYPE"),
        ("says", '<COREF ID="1" TYPE="IDENT">' * 1001, "nested deeper than the limit of 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_recognised_is_an_error(path, old, new, message):
    with pytest.raises(CorefbenchError, match=message):
        load_gold(write(path, COREF.replace(old, new)))


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".parse", PARSE.replace("(DT a)", ""), "has 23 leaves, but chat.coref has 24 tokens"),
        (".parse", PARSE.replace("(VBZ", "(-NONE- *) (").replace("( says)", ""), r"trace '\*'"),
        (".speaker", "Ann\n", "line 1: 'Ann' is neither"),
        (".speaker", "-\n" * 4, "has 4 lines, but chat.coref has 3 sentences"),
    ],
    ids=["leaves", "trace", "fields", "lines"],
)
def test_siblings_of_another_text_are_refused(path, suffix, content, message):
    write(path.with_suffix(suffix), content)
    with pytest.raises(CorefbenchError, match=message):
        load_gold(path)


def as_coref(dialogue):
    """Return the three files, with a trace after every token."""
    lines, parse, speakers = [], "", ""
    for turn in dialogue.turns:
        words = [
            token.replace("&", "-AMP-").replace("(", "-LRB-").replace(")", "-RRB-")
            for token in turn.tokens
        ]
        parse += f"(TOP {' '.join(f'(X {word}) (-NONE- 0)' for word in words)})\n"
        speakers += f"0 0 {turn.speakers[0]} - -\n" if turn.speakers else "-\n"
        words = [word.replace("<", "-LAB-").replace(">", "-RAB-") + " 0" for word in words]
        for m in sorted(turn.mentions, key=lambda m: m.end - m.start):
            words[m.start] = f'<COREF ID="{m.entities[0]}" TYPE="IDENT">{words[m.start]}'
            words[m.end - 1] += "</COREF>"
        lines.append(" ".join(words))
    text = "\n".join(["<DOC>", '<TEXT PARTNO="000">', *lines, "</TEXT>", "</DOC>"])
    return {"coref": text, "parse": parse, "speaker": speakers}


def test_gum_written_as_bolt_reads_back(real_data, tmp_path):
    gum = load_gold("gum", data_dir=real_data("gum"))
    for number, dialogue in enumerate(gum.dialogues):
        for suffix, content in as_coref(dialogue).items():
            write(tmp_path / f"SMS_ENG_{number}.{suffix}", content)
    write(tmp_path / "test.txt", "\n".join(f"SMS_ENG_{n}" for n in range(len(gum.dialogues))))
    bolt, _ = load_noting("bolt", data_dir=tmp_path)
    check_schema(bolt)
    assert mentions_of(bolt) == mentions_of(gum)
    for one, other in zip(map(document_of, bolt.dialogues), gum.dialogues, strict=True):
        assert one.speakers == [turn.speakers[:1] for turn in other.turns]
        assert one.words == document_of(other).words
        assert one.mentions.tolist() == document_of(other).mentions.tolist()
