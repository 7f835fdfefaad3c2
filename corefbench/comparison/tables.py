"""The table model, rendered for the terminal and as Markdown, LaTeX and CSV.

Cells are plain text. No renderer lets one become markup, a command, a formula or an escape
sequence. The HTML renderer is reports/templates/table.html.
"""

import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from msgspec import Struct

from corefbench.terminal import printable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.|@")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # After a row's `\\`, these would be read as its optional argument or its starred form.
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


class Column(Struct, frozen=True):
    title: str
    cells: Sequence[str]
    is_text: bool = False
    """Text aligns left, and figures right. The fields below are for HTML only."""
    style: str = ""
    """CSS classes."""
    values: Sequence[float | None] = ()
    """What the cells sort by, if not their text."""
    higher_is_better: bool = False
    links: Sequence[str] = ()


class Table(Struct, frozen=True):
    columns: Sequence[Column]
    title: str = ""
    """It starts the caption in LaTeX, and names the table to a screen reader in HTML."""

    @classmethod
    def from_rows(
        cls, header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1
    ) -> Self:
        columns = enumerate(zip(header, *rows, strict=True))
        return cls([Column(title, cells, i < text_columns) for i, (title, *cells) in columns])

    @property
    def header(self) -> list[str]:
        return [column.title for column in self.columns]

    @property
    def rows(self) -> list[Sequence[str]]:
        return [*zip(*(column.cells for column in self.columns), strict=True)]

    def print(self) -> None:
        """A cell that is too wide for the terminal is folded, never cut short."""
        # rich takes longer to import than a test set takes to score, so --json never loads it.
        from rich import box, console, table

        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for c in self.columns:
            title = printable(c.title)
            grid.add_column(title, justify="left" if c.is_text else "right", overflow="fold")
        for row in self.rows:
            grid.add_row(*map(printable, row))
        width = None if sys.stdout.isatty() else 1000
        console.Console(markup=False, emoji=False, highlight=False, width=width).print(grid)

    def to_markdown(self) -> str:
        rule = ["---" if column.is_text else "--:" for column in self.columns]
        header, *rows = ([*map(markdown_text, row)] for row in [self.header, *self.rows])
        return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])

    def to_latex(self, caption: str, comment: str) -> str:
        """Needs the booktabs package."""
        header, *rows = (
            " & ".join(map(_latex_text, r)) + r" \\" for r in [self.header, *self.rows]
        )
        alignment = "".join("l" if column.is_text else "r" for column in self.columns)
        lines = [
            f"% {_one_line(comment)}",
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{alignment}}}",
            *[r"\toprule", header, r"\midrule", *rows, r"\bottomrule"],
            r"\end{tabular}",
            rf"\caption{{{_latex_text(f'{self.title} {caption}')}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


class CaptionedTables(Struct, frozen=True):
    """Tables of scores, with the conditions and signatures that must stand under them."""

    tables: Sequence[Table]
    caption: str
    signatures: Sequence[str] = ()

    def print(self) -> None:
        for table in self.tables:
            if table.rows:
                table.print()
                print()
        print(printable("\n".join([self.caption, *self._signature_lines()])))

    def to_markdown(self) -> str:
        notes = markdown_text(" ".join([self.caption, *self._signature_lines()]))
        return "\n".join([*map(Table.to_markdown, self.tables), f"{notes}\n"])

    def to_latex(self) -> str:
        comment = " ".join(self._signature_lines())
        return "\n".join(table.to_latex(self.caption, comment) for table in self.tables)

    def _signature_lines(self) -> list[str]:
        return [f"Signature: {signature}" for signature in self.signatures]


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text))


def to_csv(records: Sequence[Mapping[str, object]]) -> str:
    """A column for each key of any record. Numbers stay unrounded, for programs to read."""
    import csv  # `eval` prints a table too, and need not wait for this.

    header = [*dict.fromkeys(key for record in records for key in record)]
    output = io.StringIO()
    # Some locales split at semicolons, which would start a new cell inside unquoted text.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in [header, *(map(record.get, header) for record in records)]:
        writer.writerow(_spreadsheet_text(v) if isinstance(v, str) else v for v in row)
    return output.getvalue()


def _latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _spreadsheet_text(text: str) -> str:
    line = _one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
