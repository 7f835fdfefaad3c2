"""Tables of text as Markdown, LaTeX and CSV. No cell can become markup, a command or a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """The columns after these align right."""

    def to_markdown(self) -> str:
        rule = ["---" if i < self.text_columns else "--:" for i in range(len(self.header))]
        header, *rows = ([*map(markdown_text, row)] for row in [self.header, *self.rows])
        return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])

    def to_latex(self, caption: str, comment: str) -> str:
        """Needs the booktabs package."""
        header, *rows = (
            " & ".join(map(_latex_text, r)) + r" \\" for r in [self.header, *self.rows]
        )
        columns = ("l" * self.text_columns).ljust(len(self.header), "r")
        lines = [
            f"% {_one_line(comment)}",
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{columns}}}",
            *[r"\toprule", header, r"\midrule", *rows, r"\bottomrule"],
            r"\end{tabular}",
            rf"\caption{{{_latex_text(caption)}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text))


def to_csv(records: Sequence[Mapping[str, object]]) -> str:
    def cells(values: Iterable[object]) -> list[object]:
        return [_spreadsheet_text(v) if isinstance(v, str) else v for v in values]

    output = io.StringIO()
    # Some locales split at semicolons, which would start a new cell inside unquoted text.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([cells(records[0]), *(cells(record.values()) for record in records)])
    return output.getvalue()


def _latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _spreadsheet_text(text: str) -> str:
    line = _one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
