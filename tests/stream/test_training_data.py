import re
import tarfile

import pytest

from corefbench.errors import CorefbenchError
from corefbench.loaders import load_gold
from scripts.ready_data import (
    gum_sources,
    training_documents,
    with_singletons,
)
from tests.training import tiny

ROWS = [
    ("My", "PRON", 3, "nmod:poss", "Entity=(1-person(2-person)"),
    ("cat", "NOUN", 3, "compound", "Entity=(3-animal)"),
    ("vet", "NOUN", 5, "nsubj", "Entity=1)"),
    ("is", "AUX", 5, "cop", "_"),
    ("mayor", "NOUN", 0, "root", "Entity=(1-person)"),
    ("today", "NOUN", 5, "obl", "Entity=(4-time)"),
]


@pytest.fixture
def gum(tmp_path):
    rows = [
        f"{n}\t{r[0]}\t_\t{r[1]}\t_\t_\t{r[2]}\t{r[3]}\t_\t{r[4]}\n" for n, r in enumerate(ROWS, 1)
    ]
    header = "# newdoc id = d\n# global.Entity = GRP-etype\n"
    (tmp_path / "d.conllu").write_text(header + "".join(rows) + "\n")
    return tmp_path


def test_only_noun_phrases_that_could_recur_are_added_as_singletons(gum):
    (turn,) = with_singletons(tiny.dialogue(["A: My=a cat vet is mayor today"], "d"), gum).turns
    assert [m.text for m in turn.mentions] == ["My", "My cat vet", "today"]
    assert turn.mentions[0].entities == ["a"]
    assert len({m.entities[0] for m in turn.mentions}) == 3


def test_another_span_of_a_marked_phrase_is_not_added(gum):
    (turn,) = with_singletons(tiny.dialogue(["A: My cat_vet=v is mayor today"], "d"), gum).turns
    assert [m.text for m in turn.mentions] == ["My", "cat vet", "today"]


def test_another_version_of_gum_is_refused(gum):
    with pytest.raises(CorefbenchError, match="other tokens"):
        with_singletons(tiny.dialogue(["A: My vet"], "d"), gum)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::corefbench.errors.CorefbenchWarning")
def test_no_held_out_document_is_read_and_non_commercial_genres_are_apart(
    real_data, real_extra, tmp_path
):
    for name in ["gum-corefud-all", "ontogum-written"]:
        with tarfile.open(real_extra(f"{name}.tar.xz")) as archive:
            archive.extractall(tmp_path, filter="data")
    gum = tmp_path / "gum-corefud-all"
    spoken = load_gold("gum", "train", data_dir=real_data("gum")).dialogues
    sources = gum_sources(spoken, gum, tmp_path / "ontogum-written")
    names = {source: {d.dialogue_id for d in dialogues} for source, dialogues in sources.items()}
    held_out = re.findall(r"GUM_\w+", (gum / "splits.md").read_text().partition("## train")[0])
    assert "GUM_conversation_lambada" in held_out
    assert all(own.isdisjoint(held_out) for own in names.values())
    genres = {
        source: " ".join(sorted({n.split("_")[1] for n in own})) for source, own in names.items()
    }
    assert genres == {
        "gum-spoken": "conversation court interview vlog",
        "gum-spoken-nc": "podcast",
        "gum-written": "academic bio news speech textbook voyage",
        "gum-written-nc": "essay fiction letter whow",
    }


def test_a_gum_folder_without_its_splits_is_refused(tmp_path):
    with pytest.raises(CorefbenchError, match=r"lacks GUM's splits\.md"):
        training_documents(tmp_path)
