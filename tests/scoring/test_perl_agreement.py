import pytest

import corefbench

# What `scorer.pl all KEY RESPONSE none` (v8.01) printed for the exported test split and the
# predictions of `rules`: recall's numerator and denominator, then precision's.
PERL_COUNTS = {
    ("friends", False): {
        "muc": [4270, 5070, 4270, 5077],
        "b_cubed": [4582.75100714152, 6461, 4678.57246290316, 6229],
        "ceaf_m": [4865, 6461, 4865, 6229],
        "ceaf_e": [691.136530684767, 1391, 691.136530684767, 1152],
        "blanc_links": [25908, 35582, 25908, 33155],
        "blanc_non_links": [89407, 130572, 89407, 117295],
        "mentions": [5674, 6461, 5674, 6229],
    },
    ("gum", True): {
        "muc": [766, 1105, 766, 936],
        "b_cubed": [896.086041600511, 1412, 1114.34710072657, 1412],
        "ceaf_m": [929, 1412, 929, 1412],
        "ceaf_e": [204.755547607729, 307, 204.755547607729, 476],
        "blanc_links": [8018, 11122, 8018, 9579],
        "blanc_non_links": [90168, 91729, 90168, 93272],
        "mentions": [1412, 1412, 1412, 1412],
    },
}


@pytest.mark.filterwarnings("ignore:.*plural mention")
@pytest.mark.parametrize(("corpus", "gold_mentions"), PERL_COUNTS)
def test_counts_equal_the_reference_scorers(tmp_path, real_data, corpus, gold_mentions):
    gold = corefbench.load_gold(corpus, "test", data_dir=real_data(corpus))
    key, response = tmp_path / "key.conll", tmp_path / "response.jsonl"
    corefbench.export(gold.dialogues, key, format="conll")
    corefbench.run(corefbench.load_system("rules"), gold, response, gold_mentions=gold_mentions)
    counts = corefbench.evaluate(response, key, singletons="keep").scores.counts
    for name, expected in PERL_COUNTS[corpus, gold_mentions].items():
        assert counts[name].table.sum(axis=1) == pytest.approx(expected, abs=1e-9), name
