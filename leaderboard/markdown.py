"""The leaderboard as Markdown."""

from collections.abc import Mapping

from corefbench.comparison.result import interval_text
from corefbench.comparison.tables import Table, markdown_text
from corefbench.comparison.titles import metric_title, percent
from corefbench.leaderboard.boards import Board, Leaderboard
from corefbench.leaderboard.explanations import HOW_TO_READ, OVERALL, TERMS
from corefbench.leaderboard.submission import Metadata


def leaderboard_markdown(leaderboard: Leaderboard) -> str:
    terms = "\n".join(f"- **{term}.** {markdown_text(text)}" for term, text in TERMS.items())
    blocks = ["# corefbench leaderboard", HOW_TO_READ, terms]
    if overall := leaderboard.overall:
        header = ["System", *(column.title for column in overall.corpora), "Mean", "95% interval"]
        rows = [
            [
                leaderboard.submissions[system.name].system,
                *(percent(figures.score) for figures in [*system.corpora.values(), system.mean]),
                interval_text(system.mean.interval),
            ]
            for system in overall.systems
        ]
        blocks += ["## Overall", Table(header, rows).to_markdown(), OVERALL]
    for section in leaderboard.sections:
        blocks.append(f"## {section.title}")
        for board in section.boards:
            blocks += [
                f"### {markdown_text(board.title)}",
                _table(board, leaderboard.submissions).to_markdown(),
                markdown_text(f"{board.note} Signature: {board.signature}"),
            ]
        for reported in section.reported:
            header = ["System", *map(metric_title, reported.columns)]
            rows = [[name, *figures] for name, figures in reported.systems.items()]
            blocks += [
                "### Reported in the paper; not ranked",
                Table(header, rows).to_markdown(),
                markdown_text(f"{reported.source}. {reported.note}"),
            ]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _table(board: Board, submissions: Mapping[str, Metadata]) -> Table:
    header = ["Rank", "System", "Training data", "Speaker names"]
    header += [*map(metric_title, board.columns), "95% interval"]
    rows = []
    for entry in board.entries:
        metadata = submissions[entry.submission]
        names = "yes" if metadata.speaker_names else "no"
        figures = [*map(percent, entry.scores.values()), interval_text(entry.interval)]
        figures[0] += "" if entry.deviation is None else f" ± {percent(entry.deviation)}"
        rows.append([entry.places, metadata.system, metadata.training_data, names, *figures])
    return Table(header, rows, text_columns=4)
