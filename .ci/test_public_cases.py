"""The tests of the reference scorer and the CorefUD scorer, with corefbench doing the scoring.

    pytest .ci/test_public_cases.py

They are read from the checkouts that the workflow makes in `.scorers/`.
"""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

import corefbench

REFERENCE = Path(".scorers/reference-coreference-scorers/test")
COREFUD = Path(".scorers/corefud-scorer/tests")
METRICS = {"bcub": "b_cubed", "ceafe": "ceaf_e", "ceafm": "ceaf_m"}
pytestmark = pytest.mark.filterwarnings("ignore::corefbench.CorefbenchWarning")


def values(scores, metric):
    score = scores.metrics[METRICS.get(metric, metric)]
    return score.recall, score.precision, score.f1


def reference_cases():
    program = "print encode_json(\\@CorefMetricTestConfig::TestCases)"
    modules = ["-I.", "-MCorefMetricTestConfig", "-MJSON::PP"]
    return json.loads(subprocess.check_output(["perl", *modules, "-e", program], cwd=REFERENCE))


@pytest.mark.parametrize("case", reference_cases(), ids=lambda case: case["id"])
def test_reference_scorer(case):
    result = corefbench.evaluate(REFERENCE / case["response_file"], REFERENCE / case["key_file"])
    for metric, expected in case["expected_metrics"].items():
        assert values(result.scores, metric) == pytest.approx(expected, abs=1e-4), metric


class Reader:
    """Stands in for the CorefUD scorer's readers, and scores the files under their options."""

    def __init__(self, *, match, keep_zeros, zero_match_method="linear", **options):
        if match == "partial-craft" or options.get("allow_boundary_crossing"):
            pytest.skip("corefbench has no CRAFT matching, and refuses crossing CoNLL-UA mentions")
        zeros = "position" if zero_match_method == "linear" else "dependency"
        self.rules = {
            "match": match.removesuffix("-corefud"),
            "singletons": "keep",
            "zeros": zeros if keep_zeros else "drop",
            "plurals": "split-antecedent" if options.get("keep_split_antecedents") else "drop",
        }

    def get_coref_infos(self, key, response, **_):
        result = corefbench.evaluate(COREFUD / response, COREFUD / key, **self.rules)
        self.doc_coref_infos = result.scores


def evaluate_documents(scores, metric):
    """Its BLANC departs from the reference scorer's, and corefbench has no mention overlap."""
    is_ours = isinstance(metric, str) and metric != "mention_overlap"
    return values(scores, metric) if is_ours else mock.ANY


def corefud_cases():
    names = ["muc", "b_cubed", "ceafe", "ceafm", "lea", "blancc", "blancn", "mention_overlap"]
    stand_ins = {
        "scorer.corefud.reader": SimpleNamespace(CorefUDReader=Reader),
        "scorer.ua.reader": SimpleNamespace(UAReader=Reader),
        "scorer.eval.evaluator": SimpleNamespace(
            evaluate_documents=evaluate_documents, **{name: name for name in names}
        ),
    }
    for suite in ["corefud", "ua"]:
        with mock.patch.dict(sys.modules, stand_ins):
            found = runpy.run_path(str(COREFUD / f"unittests-{suite}.py"))
        for name, case in found.items():
            if name.startswith("test_"):
                yield pytest.param(
                    case, id=f"{suite}-{name}", marks=vars(case).get("pytestmark", ())
                )


@pytest.mark.parametrize("case", [*corefud_cases()])
def test_corefud_scorer(case):
    case()
