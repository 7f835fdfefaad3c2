import json
from datetime import timedelta

import pytest

import corefbench
from corefbench.errors import CorefbenchError

MESSAGES = [
    {"role": "user", "content": "I met Mia."},
    {"role": "assistant", "content": "Call her."},
]
ROWS = [{"id": name, "messages": MESSAGES} for name in "ab"]
TURNS = [{"dialogue_id": name, **message} for name in "ab" for message in MESSAGES]


def frame(rows):
    import pandas

    return pandas.DataFrame(rows)


def dataset(rows):
    import datasets

    return datasets.Dataset.from_list(rows)


@pytest.mark.parametrize("rows", [ROWS, TURNS])
@pytest.mark.parametrize("kind", [list, iter, frame, pytest.param(dataset, marks=pytest.mark.slow)])
def test_rows_in_memory_give_what_their_file_gives(rows, kind, tmp_path):
    (tmp_path / "chats.json").write_text(json.dumps(ROWS))
    corefbench.resolve(tmp_path / "chats.json", tmp_path / "file.jsonl", system="rules")
    written = (tmp_path / "file.jsonl").read_text()
    assert corefbench.resolve(kind(rows), system="rules") == [
        *map(json.loads, written.splitlines())
    ]
    assert corefbench.resolve(kind(rows), tmp_path / "memory.jsonl", system="rules") == {}
    assert (tmp_path / "memory.jsonl").read_text() == written


@pytest.mark.parametrize(
    "chats", [[MESSAGES], MESSAGES, {"messages": MESSAGES}, {"messages": [MESSAGES]}]
)
def test_one_conversation_may_come_bare(chats):
    assert corefbench.resolve(chats, system="rules", format="rewritten").endswith("Call Mia.\n")


def test_columns_of_bytes_durations_and_gaps_are_read_as_what_they_mean():
    texts, starts = [b"Call her.", b"I met Mia."], [timedelta(seconds=s) for s in (70, 9)]
    columns = {"speaker": [None, "Ann"], "text": texts, "start": starts}
    for chats in (columns, frame(columns)):
        assert corefbench.resolve(chats, system="rules")[-1]["rewritten"] == "Call Mia."


def test_no_conversation_gives_no_row():
    assert corefbench.resolve([], system="rules") == []


@pytest.mark.parametrize(
    ("chats", "message"),
    [
        ([ROWS[0], {"messages": 3}], "^`chats` row 2: it has no `messages`"),
        ([[{"role": "user", "content": "\ud800"}]], "`chats`"),
        (["Call her."], "holds a str"),
    ],
)
def test_a_bad_row_is_named(chats, message):
    with pytest.raises(CorefbenchError, match=message):
        corefbench.resolve(chats, system="rules")
