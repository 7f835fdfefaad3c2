"""Messages are put in the order of their numbers or times, or refused where that is not certain."""

from itertools import permutations

import pytest

from corefbench import CorefbenchError, load_dialogues
from tests.builders import save
from tests.formats.test_chats import table

TIMES = [
    ("2024-01-31 10:01", "2024-02-01 09:00", "2024-03-01 08:00"),
    ("2024-01-01T12:00:00+05:00", "2024-01-01T08:00:00Z", "2024-01-01T04:00:00.5-05:00"),
    ("31/01/2024 10:01", "01/02/2024 09:00", "01/02/2024 10:00"),
    ("1/31/2024 9:05 PM", "2/1/2024 11:00 AM", "2/1/2024 1:00 p.m."),
    ("31.12.2023, 23:59", "1.1.2024, 00:01", "1.1.2024, 9:00"),
    ("05/03/24 9:03", "05/03/24 10:03", "05/03/24 21:03"),
    ("Jan 9, 2024 at 3:00 PM", "10 February 2024", "Mon, 01 Apr 2024 10:00:00"),
    ("Sun Oct 27 2024 02:50:00 GMT+0200 (Summer)", "Sun Oct 27 2024 02:10:00 GMT+0100 (Winter)"),
    ("[0:05 - 0:09]", "[0:09 - 0:10]", "[0:10 - 1:00]"),
    ("9:59:58", "10:00:00", "10:00:00,5"),
    ("11:59 AM", "12:01 PM", "1:00 PM"),
    ("999999999", "1700000000", "1700000000.5"),
    ("2,5", "10", "100,25"),
]


def read(tmp_path, **columns):
    """Each row's text is its position in the file."""
    rows = [("d", "Ann", n, *cells) for n, cells in enumerate(zip(*columns.values(), strict=True))]
    path = save(tmp_path / "t.csv", table(["dialogue_id", "speaker", "text", *columns], rows))
    return [int(turn.text) for turn in load_dialogues(path)[0].turns]


@pytest.mark.parametrize("times", TIMES, ids=lambda times: times[0])
def test_any_order_of_times_in_any_spelling(tmp_path, times):
    for shuffled in permutations(times):
        assert read(tmp_path, timestamp=shuffled) == [*map(shuffled.index, times)]


@pytest.mark.parametrize(
    "key",
    [
        "created_at",
        "Sent At",
        "ts",
        "date",
        "start",
        "timestamp_ms",
        "turn_idx",
        "seq",
        "when",
        "sendTime",
        "received",
    ],
)
def test_the_usual_names_order_tables_and_lists_alike(tmp_path, key):
    assert read(tmp_path, **{key: [30, 20, 10]}) == [2, 1, 0]
    messages = [{"role": "user", "content": str(n), key: n} for n in (2, 3, 1)]
    (dialogue,) = load_dialogues(save(tmp_path / "c.jsonl", [{"messages": messages}]))
    assert [turn.text for turn in dialogue.turns] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"time": ["08:00", "23:00"], "date": ["2024-01-02", "2024-01-01"]}, [1, 0]),
        ({"turn": [1, 2], "timestamp": ["10:02", "10:01"]}, [0, 1]),
        ({"turn": [2, 1, 1], "timestamp": ["10:03", "10:02", "10:01"]}, [2, 1, 0]),
        ({"id": [3, 2, 1], "timestamp": ["10:02", "10:02", "10:01"]}, [2, 1, 0]),
        ({"turn": [1, 1, 2, 2]}, [0, 1, 2, 3]),
        ({"id": ["9f", "a3"], "due": ["2024-01-01 10:00", "2024-01-01 10:00"]}, [0, 1]),
        ({"id": [7, 3, 9]}, [0, 1, 2]),
        ({"time": ["10:01", "", "10:01", "N/A"]}, [0, 1, 2, 3]),
        ({"time": ["23:58", "23:59", "00:01"]}, [0, 1, 2]),
        ({"start": ["59:58", "1:00:02", "75:05"]}, [0, 1, 2]),
        ({"date": ["12/01/2024 9:00", "12/01/2024 9:01", "01/02/2024 8:00"]}, [0, 1, 2]),
        ({"updated_at": ["10:02", "10:01"], "response_time": [2, 1]}, [0, 1]),
    ],
)
def test_what_decides_the_order(tmp_path, columns, order):
    assert read(tmp_path, **columns) == order


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"turn": [3, 2, 2, 1]}, "numbers go back"),
        ({"turn": [0, 1, 0, 1], "time": ["9:01", "9:02", "9:03", "9:04"]}, "numbers go back"),
        ({"time": ["10:02", "10:02", "10:01"]}, "some are equal"),
        ({"date": ["02/01/2024", "01/02/2024"]}, "'02/01/2024' can be read in two ways"),
        ({"date": ["13/01/2024", "01/14/2024"]}, "'01/14/2024' is no time, or not spelt"),
        ({"date": ["6 März 2024", "5 März 2024"]}, "'6 März 2024' is no time"),
        ({"date": ["Dec 31 10:00", "Jan 1 09:00"]}, "no full date"),
        ({"time": ["12:59", "1:01"]}, "no full date"),
        ({"time": ["2024-01-01 12:59 EST", "2024-01-01 10:00 PST"]}, "zones differ"),
        ({"time": [2.5, 0.4, 1.2]}, "may be a duration"),
        ({"turn": ["t10", "t9"]}, "ids run backwards"),
        ({"Datum": ["1.2.2024 10:02", "1.2.2024 10:02", "1.2.2024 9:01"]}, "times or ids run back"),
        ({"message_id": [3, 2, 1]}, "ids run backwards"),
    ],
)
def test_an_order_that_is_not_certain_is_refused(tmp_path, columns, fault):
    with pytest.raises(CorefbenchError, match=f"dialogue 'd' is not certain: .*{fault}"):
        read(tmp_path, **columns)
