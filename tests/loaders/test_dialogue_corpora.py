"""CODI-CRAC, MMC and ANCOR."""

import pytest

from corefbench import CorefbenchError, load_gold, prepare, run
from corefbench.loaders import CORPORA, MissingDataError, count_corpus
from corefbench.loaders.card import Section, render_card
from tests.loaders.sources import check_schema, load_noting, mentions_of, turns_of, write


def folder_of(real_data, corpus):
    return real_data("mmc" if corpus.startswith("mmc") else corpus)


@pytest.mark.parametrize(
    ("corpus", "domain", "split", "counts"),
    [
        ("codi-crac", "persuasion", "train", (21, 431, 9_185, 2_442)),
        ("codi-crac", "persuasion", "validation", (27, 549, 12_198, 3_281)),
        ("codi-crac", "persuasion", "test", (33, 672, 14_719, 3_753)),
        ("codi-crac", "light", "train", (20, 300, 11_495, 3_439)),
        ("codi-crac", "light", "validation", (21, 315, 11_824, 3_512)),
        ("codi-crac", "ami", "validation", (3, 1_463, 18_260, 4_138)),
        ("codi-crac", "ami", "test", (3, 1_283, 16_562, 3_364)),
        ("mmc", None, "validation", (134, 2_578, 36_735, 10_079)),
        ("mmc", None, "test", (133, 1_909, 27_952, 7_958)),
        ("mmc-zh", None, "test", (133, 1_611, 19_989, 5_642)),
        ("mmc-fa", None, "test", (133, 1_612, 21_945, 6_059)),
        ("ancor", None, "validation", (496, 5_457, 46_554, 9_948)),
        ("ancor", None, "test", (494, 5_552, 46_586, 9_872)),
    ],
)
def test_the_pinned_files_have_their_true_counts(real_data, corpus, domain, split, counts):
    gold = load_gold(corpus, split, data_dir=folder_of(real_data, corpus), domains=domain)
    size = count_corpus(gold.dialogues)
    assert (size.dialogues, size.turns, size.tokens, size.mentions) == counts
    assert gold.variant == ""
    assert {turn.domain for turn in turns_of(gold)} == {*(gold.domains or CORPORA[corpus].domains)}
    if domain is None:
        check_schema(gold)


@pytest.mark.parametrize(
    ("domain", "printed"),
    [
        ("ami", [40.1354, 72.0584, 17.9598, 39.5632, 1.5617, 21.5980, 13.8799, 38.7424, 26.3910]),
        (
            "persuasion",
            [52.5123, 90.7544, 32.5502, 85.2881, 6.0737, 59.5226, 32.1757, 87.44, 41.5566],
        ),
    ],
)
def test_codi_crac_is_scored_as_by_the_universal_anaphora_scorer(real_data, domain, printed):
    """As its commit f4adb45 printed them for the exported predictions, to four places."""
    gold = load_gold("codi-crac", data_dir=real_data("codi-crac"), domains=[domain])
    scores = run("rules", gold, options={"plurals": "true"}).evaluation.scores
    metrics = [scores.metrics[name] for name in ("muc", "b_cubed", "ceaf_e", "ceaf_m")]
    ours = [*(x for metric in metrics for x in (metric.recall, metric.precision)), scores.conll_f1]
    assert [100 * figure for figure in ours] == pytest.approx(printed, abs=5e-5)


def test_an_absent_domain_of_codi_crac_is_named_with_those_at_hand(tmp_path):
    write(tmp_path / "AMI_test.2022.CONLLUA", "")
    with pytest.raises(MissingDataError, match=r"Absent domains: light, persuasion.*'ami'"):
        load_gold("codi-crac", data_dir=tmp_path)


def scene(name, *turns):
    rows = (
        "".join(
            f"{name} 0 {i} {w} na na na na na {who} na na na {c}\n" for i, (w, c) in enumerate(ws)
        )
        for who, ws in turns
    )
    return f"#begin document ({name}); part 000\n" + "\n".join(rows) + "\n#end document\n"


SCENE = scene(
    "s01e01c00t",
    ("Mrs Old Lee", [(" ", "(0"), ("my", "(1)"), ("cat", "0)")]),
    ("# ALL #", [("na", "(0)"), ("too", "-")]),
)


@pytest.mark.parametrize("place", ["", "mmc_en/", "data_creation/data/conll_format/mmc_en/"])
def test_mmc_has_speakers_with_spaces_and_blank_words(tmp_path, place):
    text = SCENE + scene("s01e01c00f", ("Bo", [("I", "(0)")]))
    write(tmp_path / f"{place}test.english.v4_gold_conll", text)
    gold, notes = load_noting("mmc", data_dir=tmp_path, domains=["big-bang"])
    assert [(turn.speakers, turn.tokens) for turn in turns_of(gold)] == [
        (["Mrs Old Lee"], ["_", "my", "cat"]),
        (["#ALL#"], ["na", "too"]),
    ]
    assert mentions_of(gold) == [("_ my cat", "0"), ("my", "1"), ("na", "0")]
    assert "left out" not in notes


def test_mmc_survives_bad_records_with_a_counted_warning(tmp_path):
    bad = scene("s01e01c01t", ("Bo", [("a", "(0"), ("b", "1)"), ("c", "(2)|(3)"), ("d", "?")]))
    write(tmp_path / "test.farsi.v4_gold_conll", SCENE + bad)
    gold, notes = load_noting("mmc-fa", data_dir=tmp_path)
    assert mentions_of(gold)[3:] == [("c", "2")]
    assert "brackets without a partner left out: 2 (first: s01e01c01t)" in notes
    assert "malformed rows left out: 1" in notes


def test_an_mmc_file_that_is_cut_off_is_refused(tmp_path):
    write(tmp_path / "test.english.v4_gold_conll", SCENE + SCENE.replace("#end document", ""))
    with pytest.raises(CorefbenchError, match="cut off"):
        load_gold("mmc", data_dir=tmp_path)


@pytest.mark.parametrize("name", ["mmc", "mmc-zh", "mmc-fa", "codi-crac", "ancor"])
def test_a_card_gives_the_language_and_offers_no_unlicensed_files_for_upload(name):
    card = render_card([Section(name, CORPORA[name], [])], {})
    assert f"language:\n- {CORPORA[name].language}\n" in card
    assert "```bibtex" in card.partition("## The task")[0]
    assert ("No licence lets you publish" in card) == (name != "ancor")


def test_prepared_codi_crac_keeps_every_mention(real_data, tmp_path):
    source = {"data_dir": real_data("codi-crac"), "domains": ["persuasion"]}
    again = load_gold(prepare("codi-crac", tmp_path, **source), "test")
    assert mentions_of(again) == mentions_of(load_gold("codi-crac", **source))
