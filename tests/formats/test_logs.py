"""Logs and subtitles, whose speakers and times are in the text."""

import pytest

from corefbench import CorefbenchError, CorefbenchWarning, load_dialogues
from tests.builders import save
from tests.formats.test_chats import said

TALK = [("Ann Lee", "I met Mia."), ("Bo", "Call her.")]
DATED = [
    "05/03/2024, 21:0{} - ",
    "5/3/2024 9:0{} p.\xa0m. - ",
    "3/5/24, 9:0{}\u202fPM - ",
    "05.03.24, 9:0{} nachm. - ",
    "05.03.24 um 21:0{} Uhr \u2013 ",
    "5.3.2024 klo 21.0{} - ",
    "05/03/24 21.0{} - ",
    "5/3/24, 9:0{} in the evening - ",
    "2024/3/5 \u4e0b\u53489:0{} - ",
    "2024. 3. 5. \uc624\ud6c4 9:0{}, ",
    "5/3 21:0{} - ",
    "2024\u5e743\u67085\u65e5 21:0{} - ",
    "Mar 5, 2024 9:0{} PM - ",
    "[5/3/24, 9:0{}:01 p. m.] ",
    "[05.03.24, 21.0{}.01] ",
    "2024-03-05T21:0{}:00+01:00 ",
    "2024-03-05 21:0{}:00 UTC | ",
]


def read(tmp_path, text):
    (dialogue,) = load_dialogues(save(tmp_path / "log", text))
    return said(dialogue)


@pytest.mark.parametrize(
    "time", [*DATED, "9:0{} p.m. ", "[Tue 9:0{}] ", "(0:0{}) ", "[9:0{} CET] ", "9h0{} ", "9.0{} "]
)
def test_no_time_enters_a_name(tmp_path, time):
    text = "".join(f"{time.format(n)}{name}: {words}\n" for n, (name, words) in enumerate(TALK))
    assert read(tmp_path, text) == TALK


@pytest.mark.parametrize("time", DATED)
@pytest.mark.parametrize(
    "notice", ["Bo added Vee", 'Bo changed the subject to "Plan: B"', "Club: \u200eVee left"]
)
def test_a_notice_is_left_out_and_counted(tmp_path, time, notice):
    lines = [notice, "Ann Lee: I met Mia.", notice, "Bo: Call her."]
    with pytest.warns(CorefbenchWarning, match="notice left out: 2"):
        found = read(tmp_path, "".join(f"{time.format(n)}{x}\n" for n, x in enumerate(lines)))
    assert found == TALK


def test_in_a_dated_log_only_the_date_begins_a_turn(tmp_path):
    text = "5/3/24, 9:01 - mum at work: Plan\nNote: keys\n10:30 works\n5/3/24, 9:00 - Bo: Yes\n"
    text += "5/3/24, 9:02 - mum at work: Now\n5/3/24, 9:03 - Cy [he|him]: Hi"
    first, *_, last = read(tmp_path, "# markup: off\n" + text)
    assert first == ("mum at work", "Plan\nNote: keys\n10:30 works")
    assert last == ("Cy [he|him]", "Hi")


@pytest.mark.parametrize(
    "header",
    [
        "{}  0:0{}",
        "{} (00:0{})",
        "[{}] 10:32:0{}",
        "{} \u2014 Today at 9:0{} PM",
        "{}, [5.3.24 9:0{}]",
    ],
)
def test_a_name_and_a_time_above_the_words(tmp_path, header):
    turns = [("Speaker 1", "Note: Mia\nBo: no"), *TALK]
    text = "".join(
        f"{header.format(name, n)}\n{words}\n\n" for n, (name, words) in enumerate(turns)
    )
    assert read(tmp_path, text) == turns


def test_a_name_above_may_have_no_words(tmp_path):
    assert read(tmp_path, "Ann  0:01\n\nBo  0:05\nSo\n") == [("Ann", ""), ("Bo", "So")]


def test_any_name_above_that_is_set_off_from_its_time(tmp_path):
    turns = [*TALK, ("unknown speaker", "Who?"), ("+1 555 0100", "Me.")]
    assert read(tmp_path, "".join(f"{name}  0:01\n{words}\n" for name, words in turns)) == turns


def test_an_agenda_holds_no_names(tmp_path):
    plan = "Plan\nTalk 9:00\nLunch 12:30\nDinner 19:00"
    assert read(tmp_path, f"Ann: {plan}\nBo: Yes") == [("Ann", plan), ("Bo", "Yes")]


def test_names_above_with_one_space_are_known_by_their_repetition(tmp_path):
    text = "".join(f"{name} 0:0{n}\n{words}\n" for n, (name, words) in enumerate(TALK * 2))
    assert read(tmp_path, text) == TALK * 2


@pytest.mark.parametrize(
    "words",
    ["Plan\n1. Mia: calls", "When?\nAt 10:30", "Hi\nhere is the plan: go", "So\n10:30 works"],
)
def test_lines_that_continue_a_turn(tmp_path, words):
    assert read(tmp_path, f"Ann: {words}\nBo: Yes") == [("Ann", words), ("Bo", "Yes")]


def test_a_long_name_in_lower_case_is_known_by_its_repetition(tmp_path):
    turns = [("Ann", "a"), ("the night agent", "b"), ("Ann", "c"), ("the night agent", "d")]
    assert read(tmp_path, "".join(f"{name}: {words}\n" for name, words in turns)) == turns


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[10:32] Ann: Hi\n[10:33] Vee left\n", "line 2: .* may be a notice or speech"),
        ("5/3/24, 9:01 - Ann pinned a message: Hi", "line 1: .* may be a notice or speech"),
        ("Ann\nI met Mia.\n\nBo\nCall her. Note: now", "line 1: 'Ann' has no `Name:`"),
        ("Ann\nNote: Mia\nBo\nSo: no\nAnn\nOr: yes", "line 1: 'Ann' has no `Name:`"),
        ("Ann  10:01\nHi\nSee Bo 10:30\nnow\nBo  10:35\nYes", "line 3: .* name above a turn"),
        ("Ann  10:01\nSee Bo (10:30)\nBo  10:35\nYes", "line 2: .* name above a turn"),
        ("Ann 10:01\nHi\nTomorrow 10:30\nAnn 10:35\nYes", "line 3: .* name above a turn"),
        ("Ann  0:01\nSo\nA: a\nB: b\nBo  0:05\nYes", "line 1: .* name above a turn"),
        ("Ann: Plan\nTalk - 9:00\nLunch - 12:30", "line 2: .* name above a turn"),
        ("[5/3/24, 9:02] Bo: Call her.\n[5/3/24, 9:01] Ann: I met Mia.", "times run backwards"),
    ],
)
def test_a_log_whose_turns_are_not_certain_is_refused(tmp_path, text, fault):
    with pytest.raises(CorefbenchError, match=fault):
        read(tmp_path, text)


def srt(*texts, settings="", gap="\n\n"):
    return "".join(
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000{settings}\n{text}{gap}"
        for n, text in enumerate(texts)
    )


def vtt(*texts, **layout):
    return "WEBVTT\nKind: captions\n\n" + srt(*texts, **layout).replace(",000", ".000")


@pytest.mark.parametrize("subtitles", [srt, vtt])
@pytest.mark.parametrize(
    "cues",
    [
        [" \nI<00:00:00.500><c> met</c> Mia", "I met Mia\n ", "I met Mia\nand she<c> waved</c>"],
        ["I met Mia", "I met Mia", "I met Mia\nand she waved", "and she waved"],
        ["I met Mia", "I met Mia and she waved"],
        ["{\\an8}I met Mia", '<font color="red">and she waved</font>'],
    ],
    ids=["padded", "rolling", "growing", "styled"],
)
def test_each_word_of_a_caption_is_read_once(tmp_path, subtitles, cues):
    assert read(tmp_path, subtitles(*cues)) == [("I met Mia",), ("and she waved",)]


def test_rolling_captions_keep_their_speakers(tmp_path):
    cues = ["<v Ann Lee>I met", "<v Ann Lee>I met\nMia.", "<v Ann Lee>Mia.\n<v Bo>Call her."]
    assert read(tmp_path, vtt(*cues)) == TALK


@pytest.mark.parametrize(
    "turns", [[("Ann", "No.")] * 2, [("Ann", "I do too."), ("Bo", "I do too.")]]
)
def test_what_is_said_twice_stays(tmp_path, turns):
    assert read(tmp_path, srt(*(f"{name}: {words}" for name, words in turns))) == turns


@pytest.mark.parametrize("subtitles", [srt, vtt])
@pytest.mark.parametrize(
    "layout",
    [
        {"gap": "\n"},
        {"gap": " \n \n"},
        {"settings": " X1:40 X2:600 Y1:20 Y2:50"},
        {"gap": "\n" * 4},
    ],
)
def test_cues_in_any_layout(tmp_path, subtitles, layout):
    assert read(tmp_path, subtitles(*(": ".join(turn) for turn in TALK), **layout)) == TALK


@pytest.mark.parametrize(
    "label", ["({}) ", "[{}] ", "[{}]: ", "({}): ", ">> {}: ", "{{\\an8}}{}: "]
)
@pytest.mark.parametrize("names", [("speaker 0", "speaker 1"), ("SPEAKER_00", "Bo"), ("Ann", "Bo")])
def test_a_speakers_label(tmp_path, label, names):
    turns = [(name, words) for name, (_, words) in zip(names, TALK, strict=True)]
    assert read(tmp_path, srt(*(label.format(name) + words for name, words in turns))) == turns


@pytest.mark.parametrize("label", ["[{}] ", "{}| ", "{} - ", "{{y:i}}{}: "])
@pytest.mark.parametrize("name", ["spk_", "Speaker "])
def test_a_numbered_speakers_label(tmp_path, label, name):
    turns = [(f"{name}{n}", words) for n, (_, words) in enumerate(TALK)]
    assert read(tmp_path, srt(*(label.format(name) + words for name, words in turns))) == turns


def test_sounds_arrows_and_colons_in_a_cue_are_text(tmp_path):
    texts = [
        "[Music] Hello.",
        "(Laughs) Yes.",
        "[MUSIC] No.",
        "[Sighs] So.",
        "Just\none thing: go.",
        "A --> B\n\nnow.",
    ]
    assert read(tmp_path, srt(*texts)) == [(" ".join(text.split()),) for text in texts]


def test_a_padded_cue_needs_no_empty_line_after_it(tmp_path):
    text = "WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n \n{n}: {t}\n" for n, t in TALK)
    assert read(tmp_path, text) == TALK


def test_cues_are_in_the_order_of_their_times(tmp_path):
    text = "WEBVTT\n\n00:05.000 --> 00:06.000\nBo: Call her.\n\nfirst\n00:01.000 --> 00:02.000\n"
    assert read(tmp_path, text + "Ann Lee: I met Mia.") == TALK
