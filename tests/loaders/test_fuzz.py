"""Damaged sources give a CorefbenchError or sound dialogues, and nothing else."""

import copy
import json
import random

import pytest

from corefbench.errors import CorefbenchError
from tests.loaders.sources import (
    COREF,
    check_schema,
    friends_file,
    load_noting,
    mudoco_files,
    write,
)
from tests.loaders.test_ldc_coref import PARSE
from tests.loaders.test_ontonotes import RECORDS

pytestmark = pytest.mark.slow
ROUNDS = 300
PIECES = [
    *"<>/\"'= \n\t*0-()[]{},:\\\xa0\u2028",
    "</COREF>",
    '<COREF ID="1" TYPE="IDENT">',
    "9" * 30,
]
VALUES = [None, True, -1, 0, 2, 10**30, 0.5, "", " ", "a\nb", [], [[]], [0, 1], {}, {"a": 1}]


def damage_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 5, 40]) :]
    return text


def damage_json(value, rng):
    if rng.random() < 0.2:
        return damage_text(json.dumps(value), rng)
    value = copy.deepcopy(value)
    slots, unseen = [], [value]
    while unseen:
        node = unseen.pop()
        for key in node if isinstance(node, dict) else range(len(node)):
            slots.append((node, key))
            if isinstance(node[key], dict | list):
                unseen.append(node[key])
    for node, key in rng.sample(slots, rng.randint(1, 2)):
        node[key] = rng.choice(VALUES)
    return value


def survives(corpus, **options):
    try:
        gold, _ = load_noting(corpus, **options)
    except CorefbenchError:
        return False
    check_schema(gold)
    return True


@pytest.mark.parametrize("content", [friends_file(), mudoco_files()["music"]])
def test_json_layouts(tmp_path, content):
    rng = random.Random(1)
    path = tmp_path / "corpus.json"
    outcomes = {survives(write(path, damage_json(content, rng))) for _ in range(ROUNDS)}
    assert outcomes == {True, False}


def test_ontonotes_records(tmp_path):
    rng = random.Random(2)
    outcomes = set()
    for _ in range(ROUNDS):
        write(tmp_path / "test.json", damage_json(RECORDS, rng))
        outcomes.add(survives("ontonotes-conv", data_dir=tmp_path))
    assert outcomes == {True, False}


def test_coref(tmp_path):
    rng = random.Random(3)
    files = {"coref": COREF, "parse": PARSE, "speaker": "0 1 Ann female native\n-\n"}
    outcomes = set()
    for _ in range(2 * ROUNDS):
        damaged = rng.choice(["coref", *files])
        for suffix, text in files.items():
            write(tmp_path / f"a.{suffix}", damage_text(text, rng) if suffix == damaged else text)
        if rng.random() < 0.5:
            (tmp_path / "a.parse").unlink()
        outcomes.add(survives(tmp_path / "a.coref"))
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "content",
    [
        '{"episodes": [{"scenes": [' + "[" * 100_000,
        "<DOC>\n<TEXT>\n<" + "a" * 300_000,
        "<DOC>\n<TEXT>\n<COREF" + " " * 300_000 + "x>",
        "<DOC>\n<TEXT>\n" + "<COREF " * 100_000,
    ],
    ids=["nesting", "name", "spaces", "tags"],
)
def test_input_that_would_make_a_careless_parser_hang(tmp_path, content):
    assert not survives(write(tmp_path / "corpus", content))
