"""The leaderboard's tables, which its page and its Markdown share."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from corefbench.comparison.figures import (
    interval_column,
    link_columns,
    part_columns,
    score_column,
    usage_columns,
)
from corefbench.comparison.tables import CaptionedTables, Column, Table
from corefbench.comparison.titles import metric_title
from corefbench.leaderboard.boards import Board, Entry
from corefbench.leaderboard.latency import UNTIMED
from corefbench.leaderboard.reported import Reported
from corefbench.leaderboard.submission import Metadata

_MOST_USAGE_COLUMNS = 6
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_YES_NO = {True: "yes", False: "no", None: "not said"}


def board_table(board: Board, submissions: Mapping[str, Metadata]) -> CaptionedTables:
    """What a reader chooses by comes first, so that a phone shows it."""
    entries, figures = board.entries, [entry.figures for entry in board.entries]
    systems = [submissions[entry.submission] for entry in entries]
    machines = [*dict.fromkeys(entry.latency.hardware for entry in entries if entry.latency)]
    marks = {
        machine: str(n).translate(_SUPERSCRIPTS) if len(machines) > 1 else ""
        for n, machine in enumerate(machines, 1)
    }
    usage = usage_columns([entry.usage for entry in entries])[:_MOST_USAGE_COLUMNS]
    links = [f"#system-{quote(entry.submission)}" for entry in entries]
    ranks, ties = _rank_columns(entries, submissions) if board.ranked else ([], [])
    headline = "Mean" if board.is_overall else metric_title(board.columns[0])
    columns = [
        *ranks,
        Column("System", [s.system for s in systems], is_text=True, style="name", links=links),
        score_column(headline, figures, "headline" if board.verified else ""),
        Column(
            "Comes trained", [_YES_NO[s.comes_trained] for s in systems], style="wrapped trained"
        ),
        *(_latency_columns(entries, marks) if board.verified else []),
        *ties,
        *([interval_column(figures)] if board.verified else []),
        *link_columns([entry.links_without_i_you for entry in entries]),
    ]
    parts = part_columns(figures, str if board.is_overall else metric_title)
    remarks = ["".join(f"{remark}. " for remark in entry.remarks) for entry in entries]
    if not board.is_overall:
        training = [remark + s.training_data for remark, s in zip(remarks, systems, strict=True)]
        columns += [
            Column("Training data", training, is_text=True, style="training note"),
            Column("Speaker names", [_YES_NO[s.speaker_names] for s in systems], style="wrapped"),
            _size_column(systems),
            *parts,
            *usage,
        ]
    else:
        overlaps = Column(
            "Remarks", [*map(str.strip, remarks)], is_text=True, style="training note"
        )
        columns += [*parts, *[overlaps] * any(remarks)]
    hardware = "; ".join(mark + machine[:120] for machine, mark in marks.items())
    untimed = {entry.untimed for entry in entries}
    notes = [
        board.note,
        "Counts such as tokens are self-reported, for one run over the split." if usage else "",
        f"Latency is self-reported, at batch size 1, on {hardware}." if machines else "",
        *(
            f"“{name}”: no latency, since {why}."
            for name, why in UNTIMED.items()
            if name in untimed
        ),
    ]
    caption = " ".join(filter(None, notes))
    return CaptionedTables(
        [Table(columns, board.title)], caption, [*filter(None, [board.signature])]
    )


def reported_table(reported: Reported) -> CaptionedTables:
    columns = [Column("System", [*reported.systems], is_text=True, style="name")]
    for name, *figures in zip(reported.columns, *reported.systems.values(), strict=True):
        columns.append(Column(metric_title(name), figures))
    table = Table(columns, "Reported in the paper")
    return CaptionedTables([table], f"{reported.source}. {reported.note}")


def _rank_columns(
    entries: Sequence[Entry], submissions: Mapping[str, Metadata]
) -> tuple[list[Column], list[Column]]:
    ranks = Column("Rank", [str(e.rank) for e in entries], is_text=True, values=range(len(entries)))
    ties = ["; ".join(submissions[name].system for name in entry.tied_with) for entry in entries]
    return [ranks], [Column("Tied with", ties, is_text=True, style="ties note")] * any(ties)


def _size_column(systems: Sequence[Metadata]) -> Column:
    sizes = [None if s.parameters == "unknown" else s.parameters for s in systems]
    return Column(
        "Size", ["unknown" if n is None else _short_count(n) for n in sizes], values=sizes
    )


def _latency_columns(entries: Sequence[Entry], marks: Mapping[str, str]) -> list[Column]:
    columns = []
    for title, name in ("Median ms", "p50"), ("p95 ms", "p95"):
        times = [getattr(entry.latency, name, None) for entry in entries]
        cells = [
            f"{ms:.2f}{marks[entry.latency.hardware]}" if entry.latency else entry.untimed
            for entry, ms in zip(entries, times, strict=True)
        ]
        columns.append(Column(title, cells, style=f"wrapped {name}", values=times))
    return columns


def _short_count(count: int) -> str:
    for size, letter in (10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"):
        if count >= size:
            return f"{round(count / size, 1):g}{letter}"
    return str(count)
