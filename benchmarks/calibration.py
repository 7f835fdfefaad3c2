"""Shows how often the links of a run are right, by their confidence.

    python benchmarks/calibration.py pred.jsonl [--plot calibration.svg]

It also fits the slope and the offset that would calibrate them. For scripts/ready_weights.py, fit
those on validation data, with a model that has none yet.
"""

import argparse
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import mean

import numpy as np
from links import Link, links
from plots import plot
from scipy.optimize import minimize

from corefbench import load_dialogues
from corefbench.baselines.stream.links import log_odds
from corefbench.comparison.tables import Table
from corefbench.formats.json_rows import convert_row, json_rows
from corefbench.formats.predictions import HEADER_KEY, Header, TurnPrediction

EDGES = (0, 0.3, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95, 1.01)


def read_links(path: Path) -> list[Link]:
    (_, first), *rows = json_rows(path)
    header, answers = convert_row(first[HEADER_KEY], Header), defaultdict(list)
    for _, row in rows:
        answers[row["dialogue_id"]].append(convert_row(row, TurnPrediction).mentions)
    gold = load_dialogues(header.corpus or "", header.split, domains=header.domains)
    return [link for dialogue in gold for link in links(dialogue, answers[dialogue.dialogue_id])]


def fit(found: list[Link]) -> tuple[float, float]:
    odds = np.array([log_odds(min(link.confidence, 0.9995)) for link in found])
    signs = np.array([1 if link.is_right else -1 for link in found])
    best = minimize(lambda p: np.logaddexp(0, -signs * (p[0] * odds + p[1])).mean(), [1, 0])
    return best.x[0], best.x[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    found = read_links(args.predictions)
    kinds = {"All links": found, "Third-person pronouns": [x for x in found if x.is_third_person]}
    lines = {"Perfect": [(0.0, 0.0), (100.0, 100.0)]}
    for kind, own in kinds.items():
        bins = [[x for x in own if low <= x.confidence < high] for low, high in pairwise(EDGES)]
        bins = [*filter(None, bins)]
        lines[kind] = [
            (100 * mean(x.confidence for x in part), 100 * mean(x.is_right for x in part))
            for part in bins
        ]
        rows = [
            [f"{confidence:.1f}", f"{right:.1f}", str(len(part))]
            for (confidence, right), part in zip(lines[kind], bins, strict=True)
        ]
        share = 100 * mean(x.is_right for x in own)
        print("{}: {:.1f}% right; slope {:.2f}, offset {:.2f}".format(kind, share, *fit(own)))
        Table.from_rows(["Mean confidence, %", "Right, %", "Links"], rows).print()
    if args.plot:
        plot(args.plot, lines, "Confidence (%)", "Links that are right (%)")


if __name__ == "__main__":
    main()
