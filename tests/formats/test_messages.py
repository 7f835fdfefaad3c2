"""What a message holds that is spoken, and the shapes that messages come in."""

import json
import re
from pathlib import Path

import pytest

from corefbench import CorefbenchError, CorefbenchWarning, load_dialogues
from corefbench.formats import read_predictions, stream_dialogues
from tests.builders import as_lines, save
from tests.formats.test_chats import parquet, said

USER, ASSISTANT = ("user", "I met Mia."), ("assistant", "Call her.")
TALK = [USER, ASSISTANT]
counts_nothing = pytest.mark.filterwarnings("ignore:.*left out")


def message(role, content, **more):
    return {"role": role, "content": content, **more}


def read(tmp_path, value, **reading):
    path = save(tmp_path / "chat.json", json.dumps(value, indent=1))
    return [*map(said, load_dialogues(path, **reading))]


@pytest.fixture(params=["chat", "table"])
def read_messages(request, tmp_path):
    """A list of messages at the top of a file is a table, and reads the same."""
    return lambda rows: read(tmp_path, {"messages": rows} if request.param == "chat" else rows)[0]


@pytest.mark.parametrize("roles", ["user system user", "USER SYSTEM", "system user system"])
def test_system_speaks_where_it_answers(read_messages, roles):
    turns = [(role, "Hi.") for role in roles.split()]
    assert read_messages([message(*turn) for turn in turns]) == turns


@pytest.mark.parametrize(
    "roles",
    ["system user", "system system user", "user assistant system user", "user system agent"],
)
def test_a_system_prompt_is_left_out_and_counted(read_messages, roles):
    count = roles.count("system")
    with pytest.warns(CorefbenchWarning, match=f"system prompt or notice left out: {count}"):
        found = read_messages([message(role, "Hi.") for role in roles.split()])
    assert [role for role, _ in found] == roles.replace("system", "").split()


@pytest.mark.parametrize(
    "unspoken",
    [
        *(message(role, "He left.") for role in ("tool_output", "Function-Response", "toolResult")),
        *(message(role, "He left.") for role in ("environment", "reasoning", "developer")),
        message("user", '<tool_response>\n{"who": "he"}\n</tool_response>'),
        message("assistant", '<tool_call>{"name": "find"}</tool_call>'),
        message("assistant", "<think>It may be Vee, and"),
        message("assistant", "It may be Vee.", channel="analysis"),
        message("assistant", "It may be Vee.", type="reasoning"),
        message("assistant", [{"type": "thinking", "thinking": "Vee?"}]),
        message("user", "He left.", tool_call_id="1"),
        message("user", "Vee has joined the channel", subtype="channel_join"),
        message("assistant", "", tool_calls=[{"id": "1"}]),
    ],
)
def test_reasoning_and_tools_are_left_out_and_counted(read_messages, unspoken):
    with pytest.warns(CorefbenchWarning, match="without speech left out.*: 1"):
        assert read_messages([message(*USER), unspoken, message(*ASSISTANT)]) == TALK


@pytest.mark.parametrize(
    "content",
    [
        "<think>Vee?</think>Call her.",
        "\n<Thinking>\nVee?\n</Thinking>\n\nCall her.",
        "The user may mean Vee.\n</think>\nCall her.",
        "[THINK]Vee?[/THINK]Call her.",
        "<seed:think>Vee?</seed:think><scratchpad>No.</scratchpad>Call her.",
        '<details type="reasoning" done="true"><summary>Thought</summary>Vee?</details>Call her.',
        "<|channel|>analysis<|message|>Vee?<|end|><|channel|>final<|message|>Call her.<|return|>",
        "<|begin_of_thought|>Vee?<|end_of_thought|><|begin_of_solution|>Call her.",
        [{"type": "voice", "transcription": "Call her."}],
        "<think>a</think><tool_call>b</tool_call>Call her.\n<tool_call>c</tool_call>",
        ["Call ", {"type": "bold", "text": "her"}, "."],
        [{"type": "plain", "text": "Call h"}, {"type": "italic", "text": "er."}],
        [{"type": "text", "text": part} for part in ("Call ", "her", ".")],
        [{"type": "input_audio", "audio": "AAAA", "transcript": "Call her."}],
        [{"type": "audio", "audio": {"data": "AAAA", "transcript": "Call her."}}],
    ],
)
def test_only_the_spoken_words_of_a_content_are_read(read_messages, content):
    assert read_messages([message(*USER), message("assistant", content)]) == TALK


@pytest.mark.parametrize(
    "turn",
    [
        ("user", "<think>x</think> What is this?"),
        ("assistant", "It goes between `<think>` and `</think>`."),
        ("assistant", "Remove the <think> tags and the </think> tags."),
        ("assistant", "Close each tag (<think> too): <thought> is one."),
        ("assistant", "Like this:\n```\n<think>a</think>\n```"),
        ("user", "Why is it Ã©?"),
    ],
)
def test_text_that_only_speaks_of_such_things_is_unchanged(read_messages, turn):
    assert read_messages([message(*turn)]) == [turn]


def test_a_transcript_beside_an_empty_content_is_spoken(tmp_path):
    path = save(tmp_path / "chat.jsonl", [{"messages": [message("user", "", transcript="Hi.")]}])
    assert said(*load_dialogues(path)) == [("user", "Hi.")]


def test_a_caption_is_spoken_and_a_name_is_composed(read_messages):
    rows = [message("user", "Hi.", name=n, type="image") for n in ("Zo\u00eb", "Zoe\u0308")]
    assert read_messages(rows) == [("Zo\u00eb", "Hi.")] * 2


def test_blocks_of_text_stay_apart(read_messages):
    parts = [{"type": "text", "text": text} for text in ("I met Mia", "She left.")]
    assert read_messages([message("user", parts)]) == [("user", "I met Mia\nShe left.")]


def test_a_recorded_answer_is_read_from_its_transcript(tmp_path):
    answer = message("assistant", None, audio={"id": "a", "transcript": "Call her."})
    assert read(tmp_path, {"messages": [message(*USER), answer]}) == [TALK]


@counts_nothing
def test_messenger_is_read_from_its_garbled_utf_8_and_newest_first(tmp_path):
    turns = [("Zoë", "She\u2019s kind 🙂"), ("Łucja", "Привет")]
    garbled = [[text.encode().decode("latin-1") for text in turn] for turn in turns]
    rows = [
        {"sender_name": name, "timestamp_ms": 1700000000000 + n, "content": text}
        for n, (name, text) in enumerate(garbled)
    ]
    photo = {"sender_name": "Bo", "timestamp_ms": 1700000000009, "photos": [{"uri": "a.jpg"}]}
    assert read(tmp_path, {"participants": [], "messages": [photo, *rows[::-1]]}) == [turns]


def node(parent, role, *parts, kind="text", **more):
    content = {"content_type": kind, **({"parts": parts} if parts else {})}
    author = {"role": role, "name": None}
    return {"parent": parent, "message": {"author": author, "content": content, **more}}


TREE = {
    "kept": node(
        "result", "assistant", {"content_type": "audio_transcription", "text": "Call her."}
    ),
    "root": {"parent": None, "message": None},
    "profile": node("root", "user", kind="user_editable_context"),
    "hidden": node("profile", "user", "x", metadata={"is_visually_hidden_from_conversation": True}),
    "ask": node(
        "hidden",
        "user",
        {"content_type": "image_asset_pointer"},
        "I met Mia.",
        kind="multimodal_text",
    ),
    "dropped": node("ask", "assistant", "Who?"),
    "thoughts": node("ask", "assistant", kind="thoughts"),
    "empty": node("thoughts", "assistant", ""),
    "call": node("empty", "assistant", "She met Mia.", recipient="bio"),
    "result": node("call", "tool", "Saved."),
}


@counts_nothing
@pytest.mark.parametrize(
    "export",
    [
        [{"title": "t", "current_node": "kept", "mapping": TREE}],
        {"mapping": {key: value for key, value in TREE.items() if key != "dropped"}},
        {
            "contents": [
                {"role": role, "parts": [{"text": "x", "thought": True}, {"text": text}]}
                for role, text in TALK
            ]
        },
        {
            "chunkedPrompt": {
                "chunks": [
                    {"role": "user", "driveImage": {"id": "1"}},
                    {"role": "model", "text": "Vee?", "isThought": True},
                    *({"role": role, "text": text} for role, text in TALK),
                ]
            }
        },
        {
            "segments": [
                {"start": n, "text": f" {text}", "speaker": role}
                for n, (role, text) in enumerate(TALK)
            ],
            "word_segments": [],
        },
    ],
    ids=["chatgpt", "one branch", "gemini", "ai studio", "whisperx"],
)
def test_exports_that_need_no_option(tmp_path, export):
    assert read(tmp_path, export) == [TALK]


def test_a_segment_may_lack_its_speaker(tmp_path):
    assert read(tmp_path, {"text": "Hi.", "segments": [{"text": " Hi."}]}) == [[("Hi.",)]]


@pytest.mark.parametrize(
    ("export", "fault"),
    [
        ({"mapping": TREE}, "several branches"),
        ({"mapping": TREE, "current_node": "gone"}, "broken at the node 'gone'"),
        ({"mapping": {"a": {"parent": "a"}}, "current_node": "a"}, "broken at the node 'a'"),
    ],
)
def test_a_tree_without_a_kept_branch_is_refused(tmp_path, export, fault):
    with pytest.raises(CorefbenchError, match=fault):
        read(tmp_path, export)


LOGS = [{"dialogue_id": name, "turns": [{"who": w, "said": s} for w, s in TALK]} for name in "ab"]
OF_A_ROW = "{id: dialogue_id, messages: turns[].{role: who, content: said}}"


@pytest.mark.parametrize(
    ("content", "select"),
    [
        (as_lines(LOGS), OF_A_ROW),
        (json.dumps(LOGS), OF_A_ROW),
        (parquet(LOGS), OF_A_ROW),
        (json.dumps(LOGS, indent=1), f"[].{OF_A_ROW}"),
        (json.dumps(LOGS), f"map(&{OF_A_ROW}, @)"),
        (json.dumps({"data": LOGS}, indent=1), f"data[].{OF_A_ROW}"),
        (as_lines([{"dialogue_id": "c"}, *LOGS]), f"[@][?turns].{OF_A_ROW}"),
    ],
    ids=["lines", "array", "parquet", "whole array", "map", "one value", "filter"],
)
def test_select_reaches_messages_of_any_shape(tmp_path, content, select):
    path = save(tmp_path / "logs", content)
    with pytest.raises(CorefbenchError, match="`select`"):
        load_dialogues(path)
    found = load_dialogues(path, select=select)
    assert [(d.dialogue_id, said(d)) for d in found] == [("a", TALK), ("b", TALK)]


@pytest.mark.parametrize(
    ("select", "fault"),
    [
        ("{id: ", "fails on .* line 1"),
        ("nothing(@)", "Unknown function"),
        ("turns", r"it gives \[{'who'"),
        ("{messages: log}", "it gives {'messages': None}"),
        ("{messages: turns[].{role: who, content: text}}", "no text.*after `select`"),
        ("{messages: turns[].{role: by, content: said}}", "no `role`.*after `select`"),
    ],
)
def test_a_wrong_expression_is_refused(tmp_path, select, fault):
    with pytest.raises(CorefbenchError, match=fault):
        load_dialogues(save(tmp_path / "logs.jsonl", LOGS), select=select)


def test_select_streams_an_array(tmp_path):
    path = save(tmp_path / "long", json.dumps(LOGS * 4000, indent=1).encode() + b"\xff")
    assert said(next(stream_dialogues(path, select=OF_A_ROW))) == TALK


def test_a_run_remembers_its_expression(tmp_path, cli):
    corpus, output = save(tmp_path / "logs.jsonl", LOGS), tmp_path / "pred.jsonl"
    cli("run", "rules", "--corpus", corpus, "--select", OF_A_ROW, "-o", output)
    assert read_predictions(output).header.reading == {"select": OF_A_ROW}
    assert "assistant: Call [her|" in cli("export", output, "--format=marked", "-o", "-").out


def expression_for(name):
    manual = (Path(__file__).parents[2] / "docs/own-conversations.md").read_text()
    return re.search(rf"^\| {name}.*? \| `(.*)` \|$", manual, re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        (
            "Schema-Guided",
            {"dialogue_id": "a", "turns": [{"speaker": w, "utterance": s} for w, s in TALK]},
        ),
        (
            "Taskmaster",
            {"conversation_id": "a", "utterances": [{"speaker": w, "text": s} for w, s in TALK]},
        ),
    ],
)
def test_the_manuals_expressions(tmp_path, name, row):
    assert read(tmp_path, [row], select=expression_for(name)) == [TALK]


@pytest.mark.parametrize(
    ("name", "file", "dialogues"),
    [
        ("TREC CAsT", "cast/evaluation_topics_v1.0.json", 50),
        ("CamRest676", "gecor/CamRest676_annotated.json", 676),
    ],
)
def test_the_manuals_expressions_on_real_files(real_extra, name, file, dialogues):
    found = load_dialogues(real_extra(f"rewrites/{file}"), select=expression_for(name))
    assert len(found) == dialogues
    assert all(len(dialogue.turns) > 1 for dialogue in found)
