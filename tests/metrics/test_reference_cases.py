import json
import warnings

import pytest

import corefbench


def _cases(folder):
    cases = json.loads((folder / "cases.json").read_text())
    assert len(cases) == 36
    return cases


def _check(scores, case):
    assert scores.metrics.keys() == case["expected"].keys()
    for name, expected in case["expected"].items():
        assert vars(scores.metrics[name]) == pytest.approx(expected, abs=1e-9), (case["name"], name)


def test_from_clusters(scorer_cases):
    for case in _cases(scorer_cases):
        _check(corefbench.score(case["key"], case["response"]), case)


def test_from_files(scorer_cases):
    for case in _cases(scorer_cases):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            evaluation = corefbench.evaluate(
                scorer_cases / case["response_file"], scorer_cases / case["key_file"]
            )
        _check(evaluation.scores, case)
        repeats = [w for w in caught if "repeated span" in str(w.message)]
        assert len(repeats) == case["response_file_has_duplicates"]
