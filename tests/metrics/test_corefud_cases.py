"""The public cases of the CorefUD and Universal Anaphora scorer."""

import json

import pytest


@pytest.mark.slow
def test_every_case_matches(scorer_cases, cli):
    folder = scorer_cases / "corefud"
    cases = json.loads((folder / "cases.json").read_text())
    assert len(cases) == 128
    wrong = []
    for case in cases:
        files = folder / case["response"], "--gold", folder / case["key"]
        result = cli("eval", *files, *case["flags"], "--json")
        found = json.loads(result.out)["metrics"] if result.out else {}
        for metric, expected in case["expected"].items():
            if found.get(metric) != pytest.approx(expected, abs=1e-4):
                wrong.append((case["name"], metric, found.get(metric), expected, result.err))
    assert not wrong, "\n".join(map(str, wrong))
