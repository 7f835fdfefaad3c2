import pytest

import corefbench
from corefbench import CorefbenchError
from corefbench.formats import read_dialogues, read_documents, read_predictions, source
from tests.builders import dialogue, save
from tests.scoring.corefud import conllu

RICH = conllu(
    "(e1-person-2 e1) ~1:obj~(e2-place-1)", "~1:nsubj~(e2-place-1) (e1[1/2]--1) _ (e1[2/2]--1)"
)


def test_turn_ids_types_and_the_genre_are_loaded(tmp_path):
    first, second, third, _ = conllu("(e1-person-1)", "_ (e2)", "_").split("\n\n")
    first = first.replace("\n1\t", "\n# meta::genre = vlog\n# turn_id = a\n# speaker = Ann\n1\t")
    path = save(
        tmp_path / "file", f"{first}\n\n# turn_id = a\n{second}\n\n# turn_id = b\n{third}\n"
    )
    one, two = read_dialogues(path)[0].turns
    assert (one.speakers, one.sentence_starts, two.speakers, two.domain) == (
        ["Ann"],
        [0, 1],
        [],
        "vlog",
    )
    assert [mention.entity_types for mention in one.mentions] == [["person"], []]


@pytest.mark.parametrize("size", [1, 30, 70])
def test_where_a_block_ends_changes_nothing(tmp_path, monkeypatch, size):
    def described():
        return [
            (d.words, d.turn_lengths, d.nodes.mentions.tolist(), d.nodes.parts, d.nodes.empty)
            for d in read_documents(path)
        ]

    path = save(tmp_path / "file", RICH + RICH.replace("id = d", "id = e"))
    whole = described()
    monkeypatch.setattr(source, "_BLOCK_BYTES", size)
    assert described() == whole == [whole[0]] * 2
    assert [node.sentence for node in whole[0][-1].values()] == [0, 2]


def test_pieces_that_touch_are_one_run(tmp_path):
    (document,) = read_documents(save(tmp_path / "file", conllu("(e1[1/2]) (e1[2/2])")))
    assert (document.mentions[:, :2].tolist(), document.irregular_count) == ([[0, 2]], 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu("(e1[1/2]) _"), "line 3: a discontinuous mention of 'e1' has 1 of its 2 pieces"),
        (conllu("_ (e1[2/2])"), "line 4: a discontinuous mention"),
        (conllu("_ ~_~_ ~_~_").replace("1.2", "1.1"), "line 5: .* numbered in order"),
        (conllu("_ ()"), r"line 4: Entity='\(\)' is not brackets"),
        (conllu("(e1)x"), "line 3: .* is not brackets"),
        (conllu("(e1)").replace("Entity=(e1)", "coref_chains=id0"), "looks like coreference"),
        (conllu("(1)").replace("Entity=(", "("), "looks like coreference"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(CorefbenchError, match=message):
        read_predictions(save(tmp_path / "file", text))


def test_an_export_has_nothing_that_stops_udapi(tmp_path):
    talk = dialogue("bc/cnn/00_1", ("Ann", "my cat", [(0, 2, "cat")]), ("Bo", "", []))
    corefbench.export([talk, dialogue("silent", ("Cy", "", []))], tmp_path / "out", format="conllu")
    lines = (tmp_path / "out").read_text().splitlines()
    assert "# sent_id = bc_cnn_00_1-1" in lines
    assert [line.split("\t")[-1] for line in lines[-3:]] == ["Entity=(e1", "Entity=e1)", ""]
    assert {d.name: d.turn_lengths for d in read_documents(tmp_path / "out")} == {
        "bc/cnn/00_1": [2, 0],
        "silent": [0],
    }


def test_an_export_keeps_heads_and_says_what_it_lacks(tmp_path, cli):
    result = cli(
        "export", save(tmp_path / "rich", RICH), "--format", "conllu", "-o", tmp_path / "out"
    )
    assert "3 mentions left out" in result.err
    assert "Entity=(e1--2\n" in (tmp_path / "out").read_text()


def test_lost_heads_and_split_antecedents_are_told(tmp_path):
    text = conllu("(e1-x-1) (e2-x-1) (e3-x-1)").replace(
        "(e3-x-1)", "(e3-x-1)|SplitAnte=e1<e3,e2<e3"
    )
    path = save(tmp_path / "file", text)
    with pytest.warns(corefbench.CorefbenchWarning, match="heads and `SplitAnte` links are left"):
        corefbench.export(read_dialogues(path), tmp_path / "out", format="conll")
