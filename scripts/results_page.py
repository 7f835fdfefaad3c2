"""Write the tables of docs/results.md and the README, and the lookahead plot, from the submissions.

    python -m scripts.results_page

A table stands between the comments `<!-- NAME -->` and `<!-- end -->`.
"""

import re
import runpy
import tomllib
from collections.abc import Mapping
from pathlib import Path

from corefbench.comparison.titles import metric_title
from corefbench.leaderboard import validate_submissions
from corefbench.leaderboard.boards import Board, Entry, Leaderboard, arrange
from corefbench.loaders.registry import SUITES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]
_AUTHORS = ["corefbench maintainers"]
_TABLE = re.compile(r"(<!-- ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_WAITS = {"Online": "0", **{f"Lookahead {k}": k for k in "124"}, "Offline": "Offline"}

_Columns = Mapping[str, Mapping[str, str]]
"""By title, each submission's cell. The first column has all the rows."""


def own_folders() -> list[Path]:
    """The maintainers' submissions, so that adding another one outdates no page."""
    files = sorted(ROOT.glob("leaderboard/submissions/*/submission.toml"))
    return [f.parent for f in files if tomllib.loads(f.read_text("utf-8"))["authors"] == _AUTHORS]


def own_leaderboard() -> Leaderboard:
    validations = validate_submissions(own_folders())
    if problems := [problem for validation in validations for problem in validation.problems]:
        raise SystemExit("\n".join(problems))
    return arrange(validations)


def _percent(score: float | None) -> str:
    return "" if score is None else f"{100 * score:.1f}"


def _headlines(board: Board) -> dict[str, str]:
    return {e.submission: _percent(e.figures.score) + "†" * bool(e.remarks) for e in board.entries}


def _interval(entry: Entry) -> str:
    ends = entry.interval
    return f"{_percent(ends.low)} to {_percent(ends.high)}" if ends else ""


def _scores(board: Board) -> dict[str, dict[str, str]]:
    headline = "Mean" if board.is_overall else metric_title(board.columns[0])
    columns = {headline: _headlines(board)}
    columns["95% interval"] = {entry.submission: _interval(entry) for entry in board.entries}
    if board.is_overall or board.columns[0] == "f1":
        for name in board.columns[1:]:
            title = f"`{name}`" if board.is_overall else metric_title(name)
            columns[title] = {
                e.submission: _percent(e.scores[name])
                + "†" * any(r.endswith(name) for r in e.remarks)
                for e in board.entries
            }
    if board.entries[0].links_without_i_you is not None:
        links = {entry.submission: _percent(entry.links_without_i_you) for entry in board.entries}
        columns[metric_title("links_without_i_you")] = links
    return columns


def _boards(built: Leaderboard, corpus: str, task: str = "coref") -> dict[str, Board]:
    """By their titles, without what all of them say."""
    (section,) = (s for s in built.sections if (s.corpus, s.task) == (corpus, task))
    boards = {board.title.partition("; test split")[0]: board for board in section.boards}
    assert len(boards) == len(section.boards), f"{corpus} has tables for several sets of domains"
    return boards


def _by_lookahead(built: Leaderboard) -> _Columns:
    boards = _boards(built, "mmc")
    columns = {wait: _headlines(boards[title]) for title, wait in _WAITS.items()}
    return columns | {"0": {name: columns["0"][name] for name in columns["1"]}}


def _tables(built: Leaderboard) -> dict[str, _Columns]:
    english = built.suites[0]
    timed = [(e.submission, e.latency) for e in english.entries if e.latency]
    suite = _scores(english) | {
        "ms, median / p95": {name: f"{ms.p50:.3g} / {ms.p95:.3g}" for name, ms in timed}
    }
    friends = _boards(built, "friends")
    return {
        "suite": suite,
        "short-suite": {title: cells for title, cells in suite.items() if title != "95% interval"},
        "other-languages": {
            f"`{name}`": {
                entry.submission: f"{_percent(entry.figures.score)} ({_interval(entry)})"
                for entry in _boards(built, name)["Online"].entries
            }
            for name in SUITES["all"]
            if name not in SUITES["english"] and any(s.corpus == name for s in built.sections)
        },
        "friends": _scores(friends["Online"])
        | {
            "`friends-lumped`": _headlines(_boards(built, "friends-lumped")["Online"]),
            "With plurals": _headlines(friends["Online; plurals split-antecedent"]),
        },
        "mmc": _scores(_boards(built, "mmc")["Online"]),
        "lookahead": _by_lookahead(built),
        "pairs": _scores(*_boards(built, "mudoco", "pairs").values()),
        "reg": _scores(*_boards(built, "mudoco", "reg").values()),
    }


def filled(page: str, built: Leaderboard) -> str:
    tables = _tables(built)

    def table(found: re.Match[str]) -> str:
        columns = tables[found[2]]
        rows = [
            [f"`{built.submissions[name].system}`", *(c.get(name, "") for c in columns.values())]
            for name in next(iter(columns.values()))
        ]
        header, *lines = (f"| {' | '.join(row)} |\n" for row in [["System", *columns], *rows])
        return f"{found[1]}\n{header}|---|{'--:|' * len(columns)}\n{''.join(lines)}\n{found[3]}"

    return _TABLE.sub(table, page)


def main() -> None:
    built = own_leaderboard()
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8"), built), encoding="utf-8")
    columns = _by_lookahead(built)
    lines = {
        name: [(k, float(c[name].rstrip("†"))) for k, c in columns.items()] for name in columns["0"]
    }
    plot = runpy.run_path(str(ROOT / "benchmarks" / "plots.py"))["plot"]
    plot(ROOT / "docs" / "lookahead.svg", lines, "Turns of lookahead", "CoNLL F1 on MMC test")


if __name__ == "__main__":
    main()
