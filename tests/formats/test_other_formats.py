import pytest

from corefbench import CorefbenchError, CorefbenchWarning
from corefbench.formats import read_dialogues, read_documents, read_predictions
from tests.builders import entities, save


def conllu(*rows, fields="eid-etype-head-other"):
    lines = [f"{i}\tw{i}\t_\t_\t_\t_\t_\t_\t_\t{misc}" for i, misc in rows]
    return "\n".join(
        ["# newdoc id = d", f"# global.Entity = {fields}", "# speaker = Bo", *lines, ""]
    )


RICH = conllu(
    ("1-2", "_"),
    (1, "Entity=(e1-person-2(e2-place-1)|SpaceAfter=No"),
    ("1.1", "_"),
    (2, "Bridge=e2<e1|Entity=e1)"),
    (3, "Entity=(e1-person-1)"),
)


@pytest.mark.parametrize(
    "text",
    [
        RICH,
        RICH.replace("\t", "  "),
        RICH.replace("\n", " \r\n"),
        RICH.replace("newdoc id = ", "NEWDOC ID="),
        RICH.replace("# newdoc id = ", "#\u00a0newdoc\u00a0id\u00a0=\u00a0"),
    ],
)
def test_conllu_skips_ranges_and_empty_nodes(tmp_path, text):
    (document,) = read_documents(save(tmp_path / "file", text))
    assert (document.name, document.speakers) == ("d", [["Bo"]])
    assert document.tokens == ["w1", "w2", "w3"]
    assert entities([document]) == [[[(0, 1)], [(0, 2), (2, 3)]]]


def test_conllu_finds_the_id_where_the_header_puts_it(tmp_path):
    rows = [(1, "Entity=(person-1"), (2, "Entity=1)"), (3, "Entity=(person-2)")]
    documents = read_documents(save(tmp_path / "file", conllu(*rows, fields="etype-GRP")))
    assert entities(documents) == [[[(0, 2)], [(2, 3)]]]


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ([(2, "Entity=(e5[1/2]-x-1)"), (3, "_"), (4, "Entity=(e5[2/2]-x-1)")], "discontinuous"),
        ([("1.1", "Entity=(e1-x-1)")], "empty-node"),
    ],
)
def test_conllu_keeps_or_leaves_out_what_is_no_run_of_words(tmp_path, rows, kind):
    path = save(tmp_path / "file", conllu((1, "Entity=(e1-x-1)"), *rows))
    assert [(d.irregular_count, d.skipped) for d in read_documents(path)] == [(1, 0)]
    with pytest.warns(CorefbenchWarning, match=f"left out 1 {kind} mention, the first on line 5"):
        documents = read_documents(path, skip_unsupported=True)
    assert entities(documents) == [[[(0, 1)]]]
    assert [(d.irregular_count, d.skipped) for d in documents] == [(0, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RICH + "4\tcut\t_", "line 9: 3 columns"),
        (conllu((1, "Entity=(e1")), "line 4: .*never closed"),
        (conllu((1, "Entity=e1")), "line 4: Entity='e1' is not brackets"),
        (conllu((1, "_"), (2, "Enti")), "line 5: .*cut off"),
    ],
)
def test_conllu_faults(tmp_path, text, message):
    with pytest.raises(CorefbenchError, match=message):
        read_documents(save(tmp_path / "file", text))


RECORD = {"doc_key": "d", "sentences": [["a", "b"], ["c"]], "clusters": [[[0, 1], [2, 2]]]}


def test_predicted_clusters_win_in_predictions_only(tmp_path):
    path = save(tmp_path / "file", [{**RECORD, "predicted_clusters": [[[0, 0], [1, 1]]]}])
    assert entities(read_documents(path)) == [[[(0, 2), (2, 3)]]]
    assert entities(read_predictions(path).documents) == [[[(0, 1), (1, 2)]]]


def test_a_row_without_predictions_never_scores_its_gold(tmp_path):
    rows = [{**RECORD, "predicted_clusters": []}, {**RECORD, "doc_key": "e"}]
    with pytest.raises(CorefbenchError, match="line 2: e: `predicted_clusters` is missing"):
        read_predictions(save(tmp_path / "file", rows))


@pytest.mark.parametrize(
    "content",
    [
        [{**RECORD, "clusters": [[[0, 0], [1, 1]], [[1, 1], [2, 2]]]}],
        conllu((1, "Entity=(1)"), (2, "Entity=(2)(1)"), (3, "Entity=(2)")),
    ],
)
def test_a_repeated_gold_span_is_kept_once(tmp_path, content):
    with pytest.warns(CorefbenchWarning, match="1 repeated span, the first at line"):
        assert entities(read_documents(save(tmp_path / "f", content))) == [
            [[(0, 1), (1, 2)], [(2, 3)]]
        ]


TURN = {"dialogue_id": "d", "turn": 0, "tokens": ["I", "'m", "in"], "text": "I'm in"}
MENTION = {"start": 0, "end": 2, "entities": [7]}


def test_a_users_turns_need_only_tokens(tmp_path):
    (dialogue,) = read_dialogues(save(tmp_path / "mine", [{**TURN, "mentions": [MENTION]}]))
    (turn,) = dialogue.turns
    assert (turn.corpus, turn.token_offsets) == ("mine", [(0, 1), (1, 3), (4, 6)])
    assert (turn.mentions[0].text, turn.mentions[0].entities) == ("I'm", ["7"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{**RECORD, "clusters": [[[2, 3]]]}], "Ends are inclusive"),
        ([{**RECORD, "subtoken_map": [0, 1, 1]}], "word pieces"),
        ([{**RECORD, "clusters": [[[0, 10**30]]]}], "line 1"),
        ([TURN, TURN], "line 2: d turn 0 is repeated"),
        ([{**TURN, "turn": 1}], "d has no turn 0"),
        ([{**TURN, "text": "other"}], "'I' is not in the text"),
        ([{**TURN, "token_offsets": [[0, 1]]}], "token_offsets"),
        ([{**TURN, "sentence_starts": [0, 3]}], "sentence_starts"),
        ([{**TURN, "mentions": [MENTION, MENTION]}], "listed twice"),
        ([{**TURN, "mentions": [{**MENTION, "end": 4}]}], "not a span of its 3 tokens"),
        ([{**TURN, "mentions": [{**MENTION, "text": "in"}]}], "covers \"I'm\", not 'in'"),
        ([{"dialogue_id": "d", "turn": 0, "mentions": []}], "swapped"),
        ([{**TURN, "mentions": [MENTION]}, {**TURN, "turn": 1}], "line 2: .*lacks `mentions`"),
        ([{**TURN, "speaker": "Ann"}], "The field is `speakers`"),
        ([{"id": 1}], "starts no format that we read"),
    ],
)
def test_json_faults(tmp_path, rows, message):
    with pytest.raises(CorefbenchError, match=message):
        read_documents(save(tmp_path / "file", rows))


def test_unsupported_mentions_can_be_left_out_of_a_corpus(tmp_path, cli):
    rows = [(1, "Entity=(e1)"), ("1.1", "Entity=(e1)"), (2, "Entity=(e1)")]
    path = save(tmp_path / "file", conllu(*rows))
    for command in (["eval", path], ["run", "rules"]):
        assert cli(*command, "--corpus", path).status == 1
        assert cli(*command, "--corpus", path, "--skip-unsupported").status == 0
