"""A user's text stays text, wherever it stands in a table and in whichever format."""

import csv
import io
from html.parser import HTMLParser

import pytest
from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt

from corefbench.comparison.tables import CaptionedTables, Column, Table, to_csv


def everywhere(text):
    """As a table's title, a heading, a cell, a link, the caption and the signature."""
    column = Column(text, [text], is_text=True, links=[text])
    return CaptionedTables([Table([column, Column("F1", ["1.00"])], text)], text, [text])


def test_in_the_terminal(capsys):
    everywhere("\x1b[2J[bold]a[/bold] :smile:\r").print()
    out = capsys.readouterr().out
    assert out.count(r"\x1b[2J[bold]a[/bold] :smile:\r") == 4
    assert "\x1b" not in out


def test_in_markdown():
    text = r"a|b <b>*c*</b> [x](y) `d` &amp;"
    tokens = MarkdownIt().enable("table").parse(everywhere(text).to_markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    found = ["".join(child.content for child in children) for children in inline]
    assert found == [text, "F1", text, "1.00", f"{text} Signature: {text}"]


def test_in_latex():
    comment, *lines = everywhere("5%\n\\input{x}").to_latex().splitlines()
    assert comment == r"% Signature: 5% \input{x}"
    assert "".join(lines).count(r"5\% \textbackslash{}input\{x\}") == 4
    assert r"\input" not in "".join(lines)


def test_in_csv():
    rows = csv.reader(io.StringIO(to_csv([{"=a": "=b;=c"}, {"score": -0.5}])))
    assert [*rows] == [["'=a", "score"], ["'=b;=c", ""], ["", "-0.5"]]


@pytest.mark.parametrize("sortable", [False, True])
def test_in_html(sortable):
    text, tags, texts = '"><img src=x>&amp;', set(), []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            texts.extend(value for _, value in attributes)

        def handle_data(self, data):
            texts.append(data)

    templates = Environment(loader=PackageLoader("corefbench.reports"), autoescape=True)
    render = templates.get_template("table.html").module.captioned
    Parser().feed(render(everywhere(text), sortable))
    assert "img" not in tags
    assert texts.count(text) == 6


def test_a_row_of_another_length_is_refused_and_never_cut():
    with pytest.raises(ValueError, match="longer"):
        Table.from_rows(["System", "F1"], [["mine", "1.00", "2.00"]])
