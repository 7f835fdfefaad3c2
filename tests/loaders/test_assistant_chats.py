import shutil
from collections import Counter

import pytest

from corefbench import CorefbenchError, load_dialogues
from corefbench.language.pronouns import PRONOUNS
from corefbench.loaders.assistant_chats import ASSISTANT_CHATS, labels_file, read_labels
from corefbench.loaders.assistant_sources import SOURCES
from corefbench.loaders.corpus import MissingDataError
from corefbench.schema import SPLITS


@pytest.fixture
def sources(real_extra, tmp_path):
    for domain in ("canard", "cast", "gecor"):
        (pin,) = SOURCES[domain].pins
        shutil.copyfile(real_extra("rewrites") / domain / pin.name, tmp_path / pin.name)
    return tmp_path


def test_no_text_of_other_people_is_in_the_package_and_no_dialogue_in_two_splits():
    for domain in ASSISTANT_CHATS.domains:
        rows = read_labels(labels_file(domain))
        assert {bool(row.messages) for row in rows} == {domain == "written"}
        assert len({row.id for row in rows}) == len(rows)
        assert {row.split for row in rows} <= set(SPLITS)


def test_the_written_chats_need_no_download_and_mark_plurals_but_no_empty_it():
    dialogues = load_dialogues("assistant-chats", "validation", domains=["written"])
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    assert any(mention.is_plural for turn in turns for mention in turn.mentions)
    marked = sum(m.text == "it" for turn in turns for m in turn.mentions)
    assert 0.6 < marked / sum(turn.tokens.count("it") for turn in turns) < 0.95


@pytest.mark.extra
@pytest.mark.parametrize("domain", ["canard", "cast", "gecor"])
def test_the_offsets_fall_on_the_pronouns_of_the_pinned_text(sources, domain):
    found = Counter(
        any((m.start, m.end) == (at, at + 1) for m in turn.mentions)
        for dialogue in load_dialogues(
            "assistant-chats", "train", data_dir=sources, domains=[domain]
        )
        for turn in dialogue.turns
        for at, token in enumerate(turn.tokens)
        if token in PRONOUNS and PRONOUNS[token].person == 3 and token != "it"
    )
    assert found[True] > max(20, 50 * found[False])


@pytest.mark.extra
def test_a_source_that_differs_is_refused(sources):
    path = sources / "dev.json"
    path.write_bytes(path.read_bytes().replace(b"What ", b"What on earth "))
    with pytest.raises(CorefbenchError, match="offsets would be wrong"):
        load_dialogues("assistant-chats", "train", data_dir=sources, domains=["canard"])


def test_a_missing_source_is_named_with_its_address():
    with pytest.raises(MissingDataError, match=r"mtbench101\.jsonl, from https://.*bc18b3e"):
        load_dialogues("assistant-chats", domains=["mt-bench"])
