import pytest

import corefbench
from corefbench import CorefbenchError, CorefbenchWarning
from corefbench.formats import read_dialogues, read_documents
from tests.builders import TOY, save

HEADER = (
    "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY BRIDGING "
    "DISCOURSE_DEIXIS REFERENCE NOM_SEM\n"
)


def conllua(*lines):
    """A line is a comment, nothing, or a word with perhaps its IDENTITY and NOM_SEM."""
    rows, number = [HEADER + "# newdoc id = talk/1"], 0
    for line in lines:
        if line and not line.startswith("#"):
            number += 1
            word, identity, kind = [*line.split(), "_", "_"][:3]
            line = f"{number}  {word}  {'_  ' * 8}{identity}  _  _  _  {kind}"
        rows.append(line)
    return "\n".join(rows) + "\n"


TALK = conllua(
    "# turn_id = t1",
    "# speaker = Ann",
    "I (EntityID=1|MarkableID=m1|Min=1|ElementOf=3) (MarkableID=m1|Entity_Type=person)",
    "came",
    "",
    "It (EntityID=9-Pseudo|MarkableID=m2)",
    "rains",
    "",
    "# turn_id = t2",
    "# speaker = Ann",
    "My (EntityID=2|MarkableID=m3|Min=6|ElementOf=3(EntityID=1|MarkableID=m4|Min=1)",
    "dog )",
    "",
    "# turn_id = t3",
    "# speaker = Bo",
    "You (EntityID=3|MarkableID=m5)",
)


@pytest.mark.parametrize(
    "text",
    [
        TALK,
        TALK.replace("  ", "\t"),
        TALK.replace("\n", " \r\n"),
        TALK.removeprefix(HEADER),
        TALK.replace("EntityID", "EntityId").replace("3(", "3@("),
    ],
)
def test_as_a_corpus(tmp_path, text):
    (dialogue,) = read_dialogues(save(tmp_path / "file", text))
    assert [(t.speakers, t.text, t.sentence_starts) for t in dialogue.turns] == [
        (["Ann"], "I came It rains", [0, 2]),
        (["Ann"], "My dog", [0]),
        (["Bo"], "You", [0]),
    ]
    assert [(m.text, m.entities, m.entity_types) for t in dialogue.turns for m in t.mentions] == [
        ("I", ["1"], ["person"]),
        ("My", ["1"], []),
        ("My dog", ["2"], []),
        ("You", ["1", "2"], []),
    ]


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("sentence", [("I came", ["I"]), ("It rains", []), ("My dog", ["My", "My dog"])]),
        ("speaker", [("I came It rains My dog", ["I", "My", "My dog"])]),
    ],
)
def test_turns_may_be_made_anew(tmp_path, turns, expected):
    path = save(tmp_path / "file", TALK)
    gold = corefbench.load_gold(path, turns=turns)
    found = [
        (
            t.text,
            [
                t.text[t.token_offsets[m.start][0] : t.token_offsets[m.end - 1][1]]
                for m in t.mentions
            ],
        )
        for t in gold.dialogues[0].turns
    ]
    assert found == [*expected, ("You", ["You"])]
    output = tmp_path / "run.jsonl"
    run = corefbench.run(
        corefbench.load_system("rules"),
        gold,
        output,
        task=corefbench.get_task("coref", convention="ua"),
    )
    again = corefbench.evaluate(output, path, convention="ua")
    assert again.signature == run.evaluation.signature


def test_a_built_in_corpus_keeps_its_turns():
    with pytest.warns(CorefbenchWarning, match="no effect on sample"):
        assert corefbench.load_dialogues("sample", turns="speaker") == corefbench.load_dialogues(
            "sample"
        )


def test_min_takes_the_place_of_the_head_unless_it_lies_outside(tmp_path):
    key = save(tmp_path / "key", TALK)
    shorter = TALK.replace("(EntityID=2|MarkableID=m3|Min=6|ElementOf=3(", "(").replace(
        "  )  ", "  (EntityID=2|MarkableID=m3|ElementOf=3)  "
    )
    response = save(tmp_path / "response", shorter)
    assert corefbench.evaluate(response, key, convention="ua").scores.conll_f1 < 1
    with pytest.warns(CorefbenchWarning, match="ignored 1 head in the gold"):
        partial = corefbench.evaluate(response, key, convention="ua", match="partial")
    assert partial.scores.conll_f1 == 1


def test_by_default_the_note_names_the_convention(tmp_path, cli):
    path = save(tmp_path / "key", TALK)
    assert "--convention ua" in cli("eval", path, "--gold", path).err


def test_an_export_keeps_plurals(tmp_path):
    corefbench.export(TOY.dialogues, tmp_path / "toy", format="conllua")
    signatures = set()
    for gold in (TOY, tmp_path / "toy"):
        evaluation = corefbench.evaluate(tmp_path / "toy", gold, convention="ua")
        assert evaluation.scores.conll_f1 == 1
        signatures.add(evaluation.signature.gold)
    assert len(signatures) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllua("a (EntityID=1|MarkableID=m1"), "line 3: a mention is never closed"),
        (conllua("a", "b )"), r"line 4: '\)' closes a mention that is not open"),
        (conllua("a (1)"), r"line 3: IDENTITY is '\(1\)', not brackets"),
        (TALK + "8  cut  _", "3 columns, where 15 are named. Is the line cut off?"),
        (TALK.replace("dog", "hot dog"), "16 columns, where 15 are named. Has a word a space?"),
        (TALK.replace("m5", "m1"), "'m1' has two EntityIDs"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(CorefbenchError, match=message):
        read_documents(save(tmp_path / "file", text))


def test_an_unbalanced_bracket_can_be_left_out(tmp_path):
    text = conllua("a (EntityID=1|MarkableID=m1", "b (EntityID=1|MarkableID=m2)")
    with pytest.warns(CorefbenchWarning, match="left out 1 unbalanced bracket"):
        (document,) = read_documents(save(tmp_path / "file", text), skip_unsupported=True)
    assert (document.mentions.tolist(), document.skipped) == ([[1, 2, 0]], 1)
