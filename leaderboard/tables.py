"""The leaderboard's tables, which its page and its Markdown share."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from corefbench.comparison.benchmark_table import Benchmark
from corefbench.comparison.figures import interval_column, part_columns, score_column, usage_columns
from corefbench.comparison.tables import CaptionedTables, Column, Table
from corefbench.comparison.titles import metric_title
from corefbench.leaderboard.boards import Board, Entry
from corefbench.leaderboard.explanations import OVERALL
from corefbench.leaderboard.reported import Reported
from corefbench.leaderboard.submission import Metadata

_MOST_USAGE_COLUMNS = 6
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def overall_table(overall: Benchmark, submissions: Mapping[str, Metadata]) -> CaptionedTables:
    systems = {system.name: submissions[system.name] for system in overall.systems}
    means = [system.mean for system in overall.systems]
    columns = [
        _system_column(systems),
        score_column("Mean", means, "headline"),
        interval_column(means),
        *(
            score_column(c.title, [s.corpora[c.title] for s in overall.systems], "wrapped")
            for c in overall.corpora
        ),
        _training_column(systems),
    ]
    return CaptionedTables([Table(columns, "Overall")], OVERALL)


def board_table(board: Board, submissions: Mapping[str, Metadata]) -> CaptionedTables:
    entries, figures = board.entries, [entry.figures for entry in board.entries]
    systems = {entry.submission: submissions[entry.submission] for entry in entries}
    machines = [*dict.fromkeys(entry.latency.hardware for entry in entries if entry.latency)]
    marks = {
        machine: str(n).translate(_SUPERSCRIPTS) if len(machines) > 1 else ""
        for n, machine in enumerate(machines, 1)
    }
    usage = usage_columns([entry.usage for entry in entries])[:_MOST_USAGE_COLUMNS]
    speaker_names = ["yes" if system.speaker_names else "no" for system in systems.values()]
    columns = [
        *([_rank_column(entries, submissions)] if board.ranked else []),
        _system_column(systems),
        score_column(metric_title(board.columns[0]), figures, "headline" if board.verified else ""),
        *([interval_column(figures)] if board.verified else []),
        *part_columns(figures),
        Column("Speaker names", speaker_names, style="wrapped"),
        _size_column(systems),
        *([_latency_column(entries, marks)] if machines else []),
        *usage,
        _training_column(systems),
    ]
    hardware = "; ".join(mark + machine[:120] for machine, mark in marks.items())
    notes = [
        board.note,
        "Counts such as tokens are self-reported, for one run over the split." if usage else "",
        f"Latency is self-reported, at batch size 1, on {hardware}." if machines else "",
    ]
    caption = " ".join(filter(None, notes))
    return CaptionedTables([Table(columns, board.title)], caption, [board.signature])


def reported_table(reported: Reported) -> CaptionedTables:
    columns = [Column("System", [*reported.systems], is_text=True, style="name")]
    for name, *figures in zip(reported.columns, *reported.systems.values(), strict=True):
        columns.append(Column(metric_title(name), figures))
    table = Table(columns, "Reported in the paper")
    return CaptionedTables([table], f"{reported.source}. {reported.note}")


def _rank_column(entries: Sequence[Entry], submissions: Mapping[str, Metadata]) -> Column:
    ties = [", ".join(submissions[name].system for name in entry.tied_with) for entry in entries]
    tooltips = [names and f"Tied with {names}" for names in ties]
    cells = [entry.places for entry in entries]
    return Column("Rank", cells, is_text=True, values=range(len(cells)), tooltips=tooltips)


def _system_column(systems: Mapping[str, Metadata]) -> Column:
    names = [system.system for system in systems.values()]
    links = [f"#system-{quote(folder)}" for folder in systems]
    return Column("System", names, is_text=True, style="name", links=links)


def _training_column(systems: Mapping[str, Metadata]) -> Column:
    cells = [system.training_data for system in systems.values()]
    return Column("Training data", cells, is_text=True, style="training note")


def _size_column(systems: Mapping[str, Metadata]) -> Column:
    sizes = [None if s.parameters == "unknown" else s.parameters for s in systems.values()]
    return Column(
        "Size", ["unknown" if n is None else _short_count(n) for n in sizes], values=sizes
    )


def _latency_column(entries: Sequence[Entry], marks: Mapping[str, str]) -> Column:
    latencies = [entry.latency for entry in entries]
    cells = [f"{own.p50:.2f}{marks[own.hardware]}" if own else "" for own in latencies]
    medians = [own.p50 if own else None for own in latencies]
    return Column("Median ms", cells, style="wrapped", values=medians)


def _short_count(count: int) -> str:
    for size, letter in (10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"):
        if count >= size:
            return f"{round(count / size, 1):g}{letter}"
    return str(count)
