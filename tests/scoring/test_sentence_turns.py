"""The run, scores and hash below are those of the release that made a turn of every sentence."""

import json

import pytest

from corefbench import CorefbenchError, CorefbenchWarning, evaluate, load_gold, run
from tests.builders import save

SENTENCES = {
    "# newdoc id = d\n# turn_id = 1\n# speaker = Ann\n": ["I=e1", "met", "Bo=e2"],
    "": ["He=e2", "knows", "me=e1"],
    "# turn_id = 2\n# speaker = Cy\n": ["you=e1", "like", "him=e2"],
}
HEADER = {"format_version": 1, "task": "coref", "domains": [], "fingerprint": "3d1efe34202e"}
ROWS = [
    {
        "dialogue_id": "d",
        "turn": turn,
        "mentions": [{"start": 0, "end": 1, "entity": a}, {"start": 2, "end": 3, "entity": b}],
    }
    for turn, (a, b) in enumerate([(2, 4), (4, 3), (3, 4)])
]
HASH = "96af4c82a1c0"


@pytest.fixture
def key(tmp_path):
    text = ""
    for comments, words in SENTENCES.items():
        text += comments
        for number, (word, _, entity) in enumerate((w.partition("=") for w in words), 1):
            misc = f"Entity=({entity})" if entity else "_"
            text += "\t".join([str(number), word, *"_" * 7, misc]) + "\n"
        text += "\n"
    return save(tmp_path / "key.conllu", text)


@pytest.fixture
def stored(key):
    rows = [{"corefbench": HEADER | {"corpus": str(key)}}, *ROWS]
    return save(key.with_name("stored.jsonl"), "\n".join(map(json.dumps, rows)))


def outcome(*arguments, **options):
    result = evaluate(*arguments, singletons="drop", **options)
    return round(result.scores.conll_f1, 4), result.signature.gold


def test_a_stored_run_scores_as_it_did(stored, key):
    for gold in None, key, load_gold(key):
        assert outcome(stored, gold) == (0.8653, HASH)


def test_rows_without_a_header_are_known_by_their_turns(key):
    for gold in key, load_gold(key):
        with pytest.warns(CorefbenchWarning, match="counts more turns"):
            assert outcome(ROWS, gold) == (0.8653, HASH)


def test_a_slip_or_a_choice_is_not_overruled(stored, key):
    with pytest.raises(CorefbenchError, match="from 1"):
        evaluate(ROWS[1:], key, allow_missing=True)
    with pytest.raises(CorefbenchError, match="turn breaks"):
        evaluate(stored, turns="speaker")


def test_a_key_keeps_its_signature_and_a_new_run_has_whole_turns(key, tmp_path):
    assert outcome(key, key) == (1, HASH)
    run("rules", load_gold(key), tmp_path / "new.jsonl")
    result = evaluate(tmp_path / "new.jsonl")
    assert len(result.aligned.rows) == 2
    assert result.signature.gold != HASH
    assert outcome(tmp_path / "new.jsonl", key) == (round(result.scores.conll_f1, 4), HASH)
