import csv
import gzip
import io
import json
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corefbench
from corefbench import CorefbenchError, CorefbenchWarning, load_dialogues
from corefbench.formats import read_dialogues, read_predictions, stream_dialogues
from corefbench.formats.chats.raw_text import text_dialogue
from tests.builders import as_lines, save

SAID = [("Ann", 'I met Mia; she said "hi", Zoë.'), ("Bo", "Call her at 10:30!"), ("Bo", "Now.")]
A, B, C = (text for _, text in SAID)
MESSAGES = [{"role": "user", "name": name, "content": text} for name, text in SAID]
SHAREGPT = [{"from": name, "value": text} for name, text in SAID]
ROWS = [{"speaker": name, "text": text} for name, text in SAID]


def table(header, rows=SAID, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def cues(*texts):
    return "WEBVTT\n\nNOTE Cy: no\n\n" + "".join(
        f"{n}\n00:00:0{n}.000 --> 00:00:0{n}.900\n{text}\n\n" for n, text in enumerate(texts)
    )


AGENT_LOG = [
    {"role": "system", "content": "Be brief."},
    {
        **MESSAGES[0],
        "content": [{"type": "image_url", "image_url": {}}, {"type": "Text", "text": A}],
    },
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "He is away."},
    {"role": "user", "content": [{"type": "tool_result", "content": "She is too."}]},
    {"type": "function_call", "name": "find"},
    *MESSAGES[1:],
]
SAVINGS = {
    "openai.jsonl": [{"id": 7, "messages": MESSAGES}],
    "agent.jsonl": [{"dialogue_id": "d", "messages": AGENT_LOG}],
    "indented.json": json.dumps({"model": "m", "messages": MESSAGES}, indent=2),
    "messages.json": json.dumps([{"role": "system", "content": "Hi."}, *MESSAGES], indent=2),
    "sharegpt.json": json.dumps([{"conversations": [{"from": "system", "value": "x"}, *SHAREGPT]}]),
    "tools-first.json": json.dumps([{"tools": [], "conversations": SHAREGPT}], indent=1),
    "chats.jsonl.gz": gzip.compress(as_lines([{"conversations": SHAREGPT}]).encode()),
    "chats.parquet": parquet([{"messages": MESSAGES}]),
    "lists.json": json.dumps([MESSAGES], indent=1),
    "speakers.jsonl": [
        {
            "messages": [
                {"role": "system", "speaker": None, "content": "Be brief."},
                *({"role": "user", **row} for row in ROWS),
            ]
        }
    ],
    "langchain.jsonl": [
        {
            "messages": [
                {"type": "system", "content": "Be brief."},
                *({"type": "human", "data": {"name": n, "content": t}} for n, t in SAID),
            ]
        }
    ],
    "discord.jsonl": [{"author": {"id": 1, "username": n}, "content": t} for n, t in SAID],
    "floats.csv": table(["turn", "speaker", "text"], [(n / 1, *SAID[n]) for n in (2, 0, 1)]),
    "whisperx.txt": f"[Ann]: {A}\n[Bo]: {B}\n[Bo]: {C}",
    "numbered.txt": f"1. Ann: {A}\n2. Bo: {B}\n3. Bo: {C}",
    "whatsapp.txt": f"[1/2/24, 9:05:01] Ann: {A}\n\u200e[1/2/24, 9:05:02] Bo: {B}\nBo: {C}",
    "zoom.txt": "".join(f"10:32:01 From {n} to Everyone:\n\t{t}\n" for n, t in SAID),
    "old-teams.vtt": "WEBVTT\n\n"
    + "".join(f"0:0:1.0 --> 0:0:2.38\n<v {name}>{text}</v>\n\n" for name, text in SAID),
    "book.xlsx": workbook(Empty=[], Chat=[["Weekly sync"], [], ["Speaker", "Text"], [], *SAID]),
    "book": workbook(Chat=[[None, "text", "speaker"], *((None, t, n) for n, t in SAID)]),
    "plain.csv": table(["speaker", "text"]),
    "excel.csv": "\ufeff" + table(["Speaker", " TEXT", ""], [(), *SAID, ("", "")], delimiter=";"),
    "titled.csv": "sep=;\nWeekly sync, March;\n\n" + table(["speaker", "text"], delimiter=";"),
    "unicode.txt": table(["Speaker", "Text"], delimiter="\t").encode("utf-16"),
    "joined.csv": table(
        ["role", "content"], [SAID[0], ["role", "content"], ["tool", "x"], *SAID[1:]]
    ),
    "shuffled.csv": table(
        ["Dialogue ID", "turn", "speaker", "text"], [("d", 8 + n, *SAID[n]) for n in (2, 0, 1)]
    ),
    "table.parquet": parquet([{"dialogue_id": 1, "turn": n, **r} for n, r in enumerate(ROWS)]),
    "padded.csv": table(["speaker", "text"], [(f" {name} ", f" {text} ") for name, text in SAID]),
    "meeting.csv": table(["speaker", "text", "role"], [(*turn, "Developer") for turn in SAID]),
    "table.jsonl": ROWS,
    "turns.jsonl": [
        {"dialogue_id": "d", "turn": n, "speakers": [name], "text": text}
        for n, (name, text) in enumerate(SAID)
    ],
    "fenced.csv": f"```csv\n{table(['speaker', 'text'])}```\n",
    "fenced.txt": f"```text\nAnn: {A}\nBo: {B}\nBo: {C}\n```\n",
    "plain.txt": f"Ann: {A}\nBo: {B}\nBo: {C}",
    "typed.txt": f"\ufeff# notes\r\n== d\r\n\r\n  Ann : {A} \r\n---\r\nBo:{B}\r\nBo:\r\n{C}\r\n",
    "timed.txt": f"[1/2/24, 9:05:01 PM] Ann: {A}\nBo (09:06): {B}\n**Bo:** {C}\n",
    "teams.vtt": cues(
        "<v Ann>I met Mia;</v>",
        "<v Ann>she said &quot;hi&quot;,\n<i>Zoë</i>.</v>",
        f"<v.loud Bo>{B}",
        C,
    ),
    "film.srt": "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{name}: {text}\n\n"
        for n, (name, text) in enumerate(SAID, 1)
    ),
    "zoom.vtt": "\ufeff" + cues(f"- Ann: {A}\n- Bo: {B}", f"Bo: {C}").replace("\n", "\r\n"),
}


def said(dialogue):
    return [(*turn.speakers, turn.text) for turn in dialogue.turns]


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize("name", SAVINGS)
def test_one_conversation_reads_alike_however_it_was_saved(tmp_path, name):
    (dialogue,) = load_dialogues(save(tmp_path / name, SAVINGS[name]))
    assert said(dialogue) == SAID
    assert dialogue.turns[1].tokens == ["Call", "her", "at", "10:30", "!"]


@pytest.mark.parametrize("name", ["openai.jsonl", "plain.csv", "table.jsonl", "teams.vtt"])
def test_chats_are_no_predictions(tmp_path, name):
    with pytest.raises(CorefbenchError, match="without labels, not predictions"):
        corefbench.evaluate(save(tmp_path / name, SAVINGS[name]), corefbench.load_gold("sample"))


def test_predictions_saved_as_csv_are_told_their_format(tmp_path):
    with pytest.raises(CorefbenchError, match="Save predictions as JSON Lines or Parquet"):
        read_predictions(save(tmp_path / "p.csv", "dialogue_id,turn,mentions\nd,0,[]\n"))


def test_predictions_may_carry_their_speaker_and_text(tmp_path):
    row = {"dialogue_id": "d", "turn": 0, "pairs": [], **ROWS[0]}
    assert read_predictions(save(tmp_path / "pairs.jsonl", [row])).rows == [(1, row)]


def test_rows_of_several_dialogues_may_be_mixed(tmp_path):
    rows = [("b", "Ann", "1"), ("a", "Cy", "2\n3"), ("b", "Bo", "4")]
    found = load_dialogues(save(tmp_path / "log.csv", table(["chat_id", "author", "body"], rows)))
    assert [(d.dialogue_id, said(d)) for d in found] == [
        ("b", [("Ann", "1"), ("Bo", "4")]),
        ("a", [("Cy", "2\n3")]),
    ]


def test_each_line_that_is_a_list_of_messages_is_a_dialogue(tmp_path):
    found = load_dialogues(save(tmp_path / "lists.jsonl", as_lines([MESSAGES, MESSAGES[:1]])))
    assert [(d.dialogue_id, said(d)) for d in found] == [
        ("unnamed_1", SAID),
        ("unnamed_2", SAID[:1]),
    ]


def test_the_first_row_of_json_may_lack_the_dialogues_id(tmp_path):
    rows = [{"role": "system", "content": "Be brief."}]
    rows += [{**message, "chat_id": name} for message, name in zip(MESSAGES, "aab", strict=True)]
    with pytest.warns(CorefbenchWarning, match="left out"):
        found = load_dialogues(save(tmp_path / "log.jsonl", rows))
    assert [(d.dialogue_id, said(d)) for d in found] == [("a", SAID[:2]), ("b", SAID[2:])]


@pytest.mark.parametrize("speakers", ["- Bo", "1. Bo", "- & Bo", "[Bo]", "10:32 From Bo"])
def test_a_speaker_who_looks_like_a_list_item_survives_a_transcript(tmp_path, speakers):
    dialogues = [text_dialogue("t.txt", "d", [("Ann", "a"), (speakers, "b")])]
    corefbench.export(dialogues, tmp_path / "t.txt", format="marked")
    assert read_dialogues(tmp_path / "t.txt") == dialogues


@pytest.mark.parametrize("name", ["log.csv", "log", "log.parquet"])
def test_options_name_a_tables_columns(tmp_path, cli, name):
    header, rows = ["Ticket", "who", "said"], [("t1", "Ann", "hi"), ("t2", "Bo", "note: bye")]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    path = save(tmp_path / name, parquet(records) if "parquet" in name else table(header, rows))
    refusal = cli("stats", path).err
    assert "header is 'Ticket', 'who', 'said'. Name one with --speaker-column" in refusal
    named = {"speaker_column": "who", "text_column": "said"}
    with pytest.raises(CorefbenchError, match=r"'Ticket' may tell.*`dialogue_column`"):
        load_dialogues(path, **named)
    assert len(load_dialogues(path, **named, dialogue_column="none")) == 1
    found = load_dialogues(path, **named, dialogue_column="ticket")
    assert [(d.dialogue_id, *said(d)[0]) for d in found] == rows


def test_each_sheet_of_a_workbook_is_a_table(tmp_path):
    times = [datetime(2024, 2, 1, 9, 5), datetime(2024, 1, 2, 9, 5)]
    sheets = {
        "Notes": [["Exported on Monday"]],
        "First": [
            ["chat_id", "date", "speaker", "text"],
            [7, times[0], "Bo", 42],
            [7.0, times[1], "Ann", "a_x000D_b"],
        ],
        "Second": [["speaker", "text"], ["Cy", "Hi."]],
    }
    with pytest.warns(CorefbenchWarning, match="sheet 'Notes' is no table"):
        found = load_dialogues(save(tmp_path / "book.xlsx", workbook(**sheets)))
    assert [(d.dialogue_id, said(d)) for d in found] == [
        ("7", [("Ann", "a\rb"), ("Bo", "42")]),
        ("unnamed_2", [("Cy", "Hi.")]),
    ]


@pytest.mark.parametrize("column", ["ticket_id", "Case", "room", "id", "file name", "order"])
def test_a_column_that_may_hold_dialogue_ids_must_be_named(tmp_path, column):
    rows = [(name, *turn) for name, turn in zip("112", SAID, strict=True)]
    path = save(tmp_path / "t.csv", table([column, "speaker", "text"], rows))
    with pytest.raises(CorefbenchError, match=f"'{column}' may tell its dialogues apart"):
        load_dialogues(path)
    assert [*map(said, load_dialogues(path, dialogue_column=column))] == [SAID[:2], SAID[2:]]


def test_columns_that_cannot_hold_dialogue_ids_need_no_option(tmp_path):
    header = ["", "id", "meeting", "start", "end", "AuthorID", "sentiment", "note", "name", "text"]
    rows = [(n, n, "m", n, n + 1, s[0], "+-"[n % 2], "x" * n, *s) for n, s in enumerate(SAID)]
    assert [*map(said, load_dialogues(save(tmp_path / "t.csv", table(header, rows))))] == [SAID]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "mac_roman"])
@pytest.mark.parametrize("name", ["plain.csv", "plain.txt", "film.srt"])
def test_an_encoding_can_be_named(tmp_path, cli, name, encoding):
    path = save(tmp_path / name, SAVINGS[name].encode(encoding))
    assert "--encoding" in cli("stats", path).err
    assert A in cli("export", path, "--encoding", encoding, "--format=marked", "-o", "-").out


def test_a_byte_order_mark_wins_over_the_encoding(tmp_path):
    path = save(tmp_path / "t.csv", SAVINGS["excel.csv"])
    assert [*map(said, load_dialogues(path, encoding="cp1252"))] == [SAID]


@pytest.mark.parametrize("encoding", ["ansi-1252", "hex"])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(CorefbenchError, match=f"'{encoding}' is no text encoding"):
        load_dialogues(save(tmp_path / "t.csv", SAVINGS["plain.csv"]), encoding=encoding)


def test_a_run_remembers_the_encoding_and_its_predictions_stay_utf_8(tmp_path, cli):
    key = "#begin document (Zoë)\nZoë 0 0 Zoë (1)\nZoë 0 1 she (1)\n\n#end document\n"
    corpus, output = save(tmp_path / "key.conll", key.encode("cp1252")), tmp_path / "pred.jsonl"
    assert cli("run", "rules", "--corpus", corpus, "--encoding=cp1252", "-o", output).status == 0
    assert cli("eval", output).status == cli("eval", output, "--encoding=cp1252").status == 0
    assert "Zoë 0 1 she" in cli("export", output, "-o", "-").out


def turn_of_text(**mention):
    mentions = [{"entities": ["mia"], **mention}]
    return [{"dialogue_id": "d", "turn": 0, "text": "🙂 Mia's here", "mentions": mentions}]


def test_a_turn_of_text_alone_counts_characters(tmp_path):
    (dialogue,) = load_dialogues(save(tmp_path / "t.jsonl", turn_of_text(start=2, end=5)))
    assert dialogue.turns[0].mentions == [corefbench.Mention(1, 2, "Mia", ["mia"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", turn_of_text(start=2, end=4), "'Mi', a part of 'Mia'.*count characters"),
        ("t.jsonl", turn_of_text(start=0, end=1, text="Mia"), "not 'Mia'"),
        ("t.jsonl", turn_of_text(start=2, end=40), "its 12 characters"),
        ("t.jsonl", [{"dialogue_id": "d", "turn": 0}], "neither `text` nor `tokens`"),
        ("c.jsonl", [{"messages": MESSAGES}, {"id": 2}], "line 2: it has no `messages`"),
        ("c.jsonl", [{"messages": [{"role": "user", "body": "x"}]}], "no `content`"),
        ("c.jsonl", [{"messages": [{"content": "x"}]}], "no `role`"),
        ("c.jsonl", [{"messages": [{"role": "user", "content": 3}]}], "neither text nor"),
        ("c.jsonl", [{"id": 1, "messages": MESSAGES}] * 2, "dialogue 1 is repeated"),
        ("c.json", json.dumps([{"messages": MESSAGES}] * 2)[:-9], "line 1 is not valid JSON"),
        ("t.csv", "speaker,text\nAnn,Hi, Bo\n", "line 2 has 3 cells"),
        ("t.csv", 'speaker,text\nAnn,hi\nAnn,"Hi\nBo,so\n', "line 3: a quote is not closed"),
        ("t.csv", "dialogue_id,speaker,text\n1,Ann,a\n,Bo,b\n", "line 3: the dialogue's id"),
        ("t.csv", "speaker,message,body\nAnn,a,b\n", "several columns.*`text_column`"),
        ("t.csv", "user,role,text\nu1,assistant,a\n", "several columns.*`speaker_column`"),
        ("t.tsv", 'speaker\ttext\nA\t"a\nB\t6"\n', "line 2: a quote makes one cell"),
        ("t.tsv", "#FORMAT=WebAnno TSV 3.3\n\n#Text=Hi\n1-1\t0-2\tHi\t_\t\n", "is WebAnno TSV"),
        ("t.xlsx", b"PK\x03\x04 cut off", "damaged workbook"),
        ("t.csv", "Ann,hi\nBo,hello\n", "no column 'speaker'"),
        ("s.vtt", cues("Ann: hi\n\nand bye"), "line 9: 'and bye' is in no cue"),
        ("s.vtt", "WEBVTT\n\n1 --> 2\nAnn: hi\n", "line 3: '1 --> 2' is in no cue"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_bad_input_names_its_cause(tmp_path, name, content, message):
    with pytest.raises(CorefbenchError, match=message):
        load_dialogues(save(tmp_path / name, content))


CELL = st.text("=+-@'\t\n \",;a1é", min_size=1, max_size=6)


@given(text=CELL)
def test_text_in_csv_stays_text_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "out.csv"
    dialogues = [text_dialogue("out.csv", "-1", [("@ann", text.strip()), ("Bo", "=1+1")])]
    corefbench.export(dialogues, path, format="csv", overwrite=True)
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert cells[-3:] == ["'-1", "Bo", "'=1+1"]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) and cell[0] != "'" for cell in cells)
    assert read_dialogues(path) == dialogues


@pytest.mark.slow
def test_prepared_parquet_loads_as_a_corpus(tmp_path):
    corefbench.prepare("sample", tmp_path)
    files = [*tmp_path.glob("data/*/test-*.parquet")]
    assert len(files) == 2
    for file in files:
        assert read_dialogues(file, corpus="sample") == load_dialogues("sample")


@pytest.mark.parametrize(
    "content",
    [
        as_lines([{"messages": MESSAGES}] * 4000),
        json.dumps([{"messages": MESSAGES}] * 4000, indent=0),
        f"==\nAnn: {A * 10}\n" * 4000,
    ],
    ids=["lines", "array", "transcript"],
)
def test_the_first_dialogue_comes_before_the_end_is_read(tmp_path, content):
    path = save(tmp_path / "long", content.encode() + b"\xff")
    assert next(stream_dialogues(path)).turns[0].speakers == ["Ann"]
