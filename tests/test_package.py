import re
from pathlib import Path

import pytest

import corefbench
from corefbench.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_public_name_exists_and_is_documented():
    manual = (ROOT / "docs/python-api.md").read_text()
    for name in corefbench.__all__:
        assert getattr(corefbench, name).__name__ == name
        assert re.search(rf"`{name}\b", manual), name


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    result = cli(command, "--help")
    assert result.status == 0
    assert result.out.startswith(f"Usage: corefbench {command}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
