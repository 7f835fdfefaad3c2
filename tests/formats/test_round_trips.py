import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corefbench
from corefbench import CorefbenchError
from corefbench.formats import document_of, export, read_dialogues, read_documents
from tests.builders import TOKEN_FORMATS, TOY, dialogue, entities

pytestmark = pytest.mark.filterwarnings("ignore:.*plural mention")
WORDS = ["a", "#", "8)", "(1", "_", "-", "é\u00a0x", "\u2028", "#end", "Entity=(1)"]


@st.composite
def dialogues(draw):
    turns = []
    for _ in range(draw(st.integers(1, 3))):
        words = draw(st.lists(st.sampled_from(WORDS), max_size=6))
        spans = [(s, e) for s in range(len(words)) for e in range(s + 1, len(words) + 1)]
        chosen = draw(st.sets(st.sampled_from(spans), max_size=5)) if spans else []
        mentions = [(s, e, draw(st.sampled_from("xy"))) for s, e in sorted(chosen)]
        turns.append((draw(st.sampled_from(["Ann", "#ALL#", ""])), " ".join(words), mentions))
    return dialogue("d_1", *turns)


def crosses(document, format):
    """CoNLL-UA's closing brackets name no entity."""
    rows = document.mentions.tolist()
    return any(
        (a[2] == b[2] or format == "conllua") and a[0] < b[0] < a[1] - 1 and a[1] < b[1]
        for a in rows
        for b in rows
    )


@pytest.mark.parametrize("format", TOKEN_FORMATS)
@given(source=dialogues())
@pytest.mark.slow
def test_what_is_written_reads_back(tmp_path_factory, format, source):
    path, before = tmp_path_factory.getbasetemp() / f"round-trip.{format}", document_of(source)
    if format.startswith("conll") and crosses(before, format):
        with pytest.raises(CorefbenchError, match="cross"):
            export([source], path, format=format, overwrite=True)
        return
    export([source], path, format=format, overwrite=True)
    (after,) = read_documents(path)
    assert entities([after]) == entities([before])
    assert (after.name, after.turn_lengths, after.tokens) == (
        before.name,
        before.turn_lengths,
        before.tokens,
    )
    spoken = [index for index, length in enumerate(before.turn_lengths) if length]
    assert [after.speakers[i] for i in spoken] == [before.speakers[i] for i in spoken]


def test_turns_keep_everything(tmp_path):
    source = corefbench.load_dialogues("sample", split="train")
    export(source, tmp_path / "sample.jsonl.gz")
    assert read_dialogues(tmp_path / "sample.jsonl.gz", corpus="sample") == source


@pytest.mark.parametrize("gold_format", TOKEN_FORMATS)
@pytest.mark.parametrize("format", TOKEN_FORMATS)
def test_any_format_scores_against_any_other(tmp_path, cli, gold_format, format):
    export(TOY.dialogues, tmp_path / "key", format=gold_format)
    export(TOY.dialogues, tmp_path / "response.gz", format=format)
    for option in ("--gold", "--corpus"):
        result = cli("eval", tmp_path / "response.gz", option, tmp_path / "key", "--json")
        assert json.loads(result.out)["conll_f1"] == 1
        assert "differs" not in result.err


@pytest.mark.parametrize("format", TOKEN_FORMATS)
def test_a_run_scores_the_same_on_exported_real_gold(tmp_path, real_data, format):
    gold = corefbench.load_gold("friends", "validation", data_dir=real_data("friends"))
    run = corefbench.run(corefbench.load_system("rules"), gold, tmp_path / "rules.jsonl")
    export(gold.dialogues, tmp_path / "key", format=format)
    again = corefbench.evaluate(tmp_path / "rules.jsonl", tmp_path / "key", singletons="drop")
    assert again.scores.metrics == run.evaluation.scores.metrics
    assert again.signature.gold == run.evaluation.signature.gold


def test_export_command(tmp_path, cli):
    path = tmp_path / "out.conll"
    assert (
        "plural mentions left out" in cli("export", "sample", "--format", "conll", "-o", path).err
    )
    written = path.read_bytes()
    assert "--overwrite" in cli("export", "sample", "-o", path).err
    assert path.read_bytes() == written
    assert cli("export", "sample", "--no-labels", "-o", path, "--overwrite").status == 0
    assert {len(turn.mentions) for d in read_dialogues(path) for turn in d.turns} == {0}


def test_real_files_of_other_tools_agree(real_data, real_extra):
    for name in ("GUM_conversation_grounded", "GUM_interview_gaming"):
        plain = read_documents(real_data(f"gum/{name}.conllu"))
        three_columns = read_documents(real_extra(f"ontogum-conll/{name}.conll"))
        (rich,) = read_documents(real_extra(f"gum-corefud/{name}.conllu"))
        assert entities(three_columns) == entities(plain)
        assert three_columns[0].tokens == rich.tokens == plain[0].tokens
        assert len(rich.mentions) == real_extra(f"gum-corefud/{name}.conllu").read_text().count(
            "-cf"
        )


def test_real_jsonlines_have_five_repeats(real_extra):
    with pytest.warns(corefbench.CorefbenchWarning) as caught:
        documents = [
            document
            for path in real_extra("mudoco-jsonlines").glob("*.jsonlines")
            for document in read_documents(path)
        ]
    assert documents[0].speakers[0] == ["user"]
    assert sum(int(str(w.message).split(" has ")[1].split()[0]) for w in caught) == 5


def test_names_that_conll_cannot_tell_apart_are_refused(tmp_path):
    with pytest.raises(CorefbenchError, match="same name and part"):
        export([dialogue(n, ("", "x", [])) for n in ("a", "a_0")], tmp_path / "f", format="conll")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.posix
def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CorefbenchError, match="regular file"):
        export(TOY.dialogues, tmp_path / "pipe", overwrite=True)
