import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from corefbench import CorefbenchError, CorefbenchWarning, export, load_dialogues
from corefbench.formats import read_dialogues, read_documents, read_predictions
from corefbench.formats.chats.raw_text import text_turn
from corefbench.schema import Dialogue, Mention, span_text
from tests.builders import entities, save

SIGNS = [
    *"[]|\\+^:#=&* \n\r\t\0\x85\xa0\u2028\ufeff\uff1aanu01",
    " & ",
    "==",
    "10:30",
    "# markup: off",
]
TEXT = st.text() | st.lists(st.sampled_from(SIGNS), max_size=12).map("".join)
NAME = TEXT.filter(bool)


@st.composite
def corpora(draw):
    dialogues = []
    for name in draw(st.lists(NAME, min_size=1, max_size=3, unique=True)):
        domain, turns = draw(TEXT), []
        labels = draw(st.lists(NAME, min_size=1, max_size=3, unique_by=str.casefold))
        for number in range(draw(st.integers(1, 3))):
            speakers = draw(st.lists(NAME, max_size=2))
            turn = text_turn("any.txt", name, number, speakers, draw(TEXT), domain)
            size = len(turn.tokens)
            spans = [(a, b) for a in range(min(size, 6)) for b in range(a + 1, size + 1)]
            mentions = [
                Mention(
                    *span,
                    span_text(turn.text, turn.token_offsets, *span),
                    draw(st.lists(st.sampled_from(labels), min_size=1, unique=True)),
                )
                for span in sorted(
                    draw(st.sets(st.sampled_from(spans), max_size=4)) if size else []
                )
            ]
            turns.append(replace(turn, mentions=mentions))
        dialogues.append(Dialogue("any.txt", name, turns))
    return dialogues


def one_turn(speaker, text):
    return [Dialogue("any.txt", "d", [text_turn("any.txt", "d", 0, [speaker], text)])]


@given(corpora())
@settings(max_examples=100)
@example(one_turn("the night shift agent", "a[0] or b|c] in C:\\new"))
@example(one_turn("{", "x, speaker, text"))
def test_any_text_name_and_mention_survives(tmp_path_factory, dialogues):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    export(dialogues, path, format="marked", overwrite=True)
    assert read_dialogues(path) == dialogues


def read(tmp_path, text):
    return load_dialogues(save(tmp_path / "gold.txt", text))


def test_brackets_nest_cross_and_hold_plurals(tmp_path):
    text = "== d chat\nAnn & Bo: [We|Ann + Bo] saw [[your|Cy] bike|bike] a|b\n"
    text += "Cy: [a [b|x^] c|y] \\[1\\]"
    ((first, second),) = [d.turns for d in read(tmp_path, text)]
    assert (first.dialogue_id, first.domain, first.speakers) == ("d", "chat", ["Ann", "Bo"])
    assert (first.text, second.text) == ("We saw your bike a|b", "a b c [1]")
    assert [(m.text, *m.entities) for m in first.mentions + second.mentions] == [
        ("We", "Ann", "Bo"),
        ("your", "Cy"),
        ("your bike", "bike"),
        ("a b", "x"),
        ("b c", "y"),
    ]


@pytest.mark.parametrize(
    ("line", "column", "fault"),
    [
        ("Bo: [I|Bo] saw [her", 16, "never closed"),
        ("Bo: I saw her|Mia]", 18, "closes no"),
        ("Bo: I saw [her]", 15, "`|entity` is missing"),
        ("Bo: [I|Bo saw [her|Mia]", 7, "must follow"),
        ("Bo: [I|] saw", 7, "name is missing"),
        ("Bo: [we|Bo+] saw", 8, "name is missing"),
        ("Bo: [ |Bo] saw", 5, "no words"),
        ("Bo: [[we|Bo]|Ann]", 5, "marked twice"),
        ("  and then [she", 12, "never closed"),
    ],
)
def test_an_error_shows_the_line_and_the_place(tmp_path, line, column, fault):
    with pytest.raises(CorefbenchError) as error:
        read(tmp_path, f"Ann: [I|Ann] am here\n\n{line}\n")
    _, message, shown, caret, _ = str(error.value).splitlines()
    assert message.startswith(f"  line 3, column {column}: ")
    assert fault in message
    assert (shown, caret) == (f"    {line}", " " * (3 + column) + "^")


def test_a_dialogue_without_labels_is_read_as_it_stands(tmp_path):
    (dialogue,) = read(tmp_path, "Ann: [laughs] C:\\new a|b")
    assert dialogue.turns[0].text == "[laughs] C:\\new a|b"
    (dialogue,) = read(tmp_path, "# markup: off\nAnn: type [y|n]")
    assert (dialogue.turns[0].text, dialogue.turns[0].mentions) == ("type [y|n]", [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Ann: [Bo|Bo] lost [his|bo] keys", "letter case.*line 1: 'Bo, bo'"),
        ("Ann: [I|Ann]m here", "widened.*'Im'"),
        ("Weekly sync\nAnn: hi", "before the first.*'Weekly sync'"),
    ],
)
def test_what_may_be_a_slip_gets_a_warning(tmp_path, text, warning):
    with pytest.warns(CorefbenchWarning, match=warning):
        (dialogue,) = read(tmp_path, text)
    assert [turn.speakers for turn in dialogue.turns] == [["Ann"]]


@pytest.mark.parametrize("heading", ["", "== chat\n"])
@pytest.mark.parametrize(
    "text",
    [
        "should I use [a|b] in the regex",
        "[yes|no], again [yes|no], or [Y|n]",
        "git log [--all|--none] a[0] C:\\new",
        "grep '[a-z|0-9]' [red|green|blue] [0|1]",
        "Dear [Mr|Ms] Lee, [he|she] or [his|her]",
        "the role is [user|assistant]",
        "set [on|off] or [auto|off]",
        "see [the docs|https://example.org/a]",
    ],
)
def test_a_plain_chats_brackets_are_unchanged(tmp_path, heading, text):
    with pytest.warns(CorefbenchWarning, match="read as text"):
        (dialogue,) = read(tmp_path, f"{heading}user: {text}\nassistant: yes ask Mia")
    assert (dialogue.turns[0].text, dialogue.turns[0].mentions) == (text, [])


@pytest.mark.parametrize(
    "sign",
    ["[her|x1]", "[Mia|Mia]", "[keys|e1]", "[Mia|3]", "[a dog|pet]", "[Annie|Ann]", "[Bo|b] [B|b]"],
)
def test_one_clear_mention_makes_the_whole_file_labelled(tmp_path, sign):
    first, second = read(tmp_path, f"== a\nBo: [keys|k]\n== b\nAnn: {sign}\n")
    assert [m.entities for m in first.turns[0].mentions] == [["k"]]
    assert second.turns[0].mentions


def test_a_key_or_a_response_needs_no_clear_mention(tmp_path):
    path = save(tmp_path / "key.txt", "Ann: [keys|k]")
    assert entities(read_documents(path, speakers=False)) == [[[(0, 1)]]]
    assert entities(read_predictions(path).documents) == [[[(0, 1)]]]


def test_headings_as_people_type_them(tmp_path):
    headings = ["==a", "== chat 1", "== chat 2 ==", "== Call with Bo", "== b support", "=="]
    dialogues = read(tmp_path, "".join(f"{heading}\nAnn: hi\n" for heading in headings))
    assert [(d.dialogue_id, d.turns[0].domain) for d in dialogues] == [
        *[("a", ""), ("chat 1", ""), ("chat 2", ""), ("Call with Bo", "")],
        *[("b", "support"), ("unnamed_6", "")],
    ]
