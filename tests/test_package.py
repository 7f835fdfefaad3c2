import re
import shutil
import subprocess
import sys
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


def test_a_clone_without_symlinks_runs(tmp_path):
    for name in ["corefbench", "loaders", "baselines", "leaderboard"]:
        unneeded = shutil.ignore_patterns("submissions", "*.safetensors")
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=unneeded)
    for name in ["loaders", "baselines", "leaderboard"]:
        (tmp_path / "corefbench" / name).unlink()
        (tmp_path / "corefbench" / name).write_text(f"../{name}")
    program = (
        "import corefbench as c; c.run('rules', c.load_gold('sample')); print(c.loaders.__file__)"
    )
    found = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert Path(found.strip()).samefile(tmp_path / "loaders" / "__init__.py")


@pytest.mark.posix
def test_check_install_refuses_a_shallow_checkout_before_anything_else(tmp_path):
    """The script finds no real git or pip, which would fork without end on such a checkout."""
    (tmp_path / ".ci").mkdir()
    script = shutil.copy(ROOT / ".ci" / "check-install", tmp_path / ".ci")
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    (tmp_path / "git").write_text(f'#!/bin/sh\necho "$*" >>"{tmp_path}/calls"\necho true\n')
    (tmp_path / "git").chmod(0o755)
    command = [shutil.which("bash"), script]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 1
    assert "git fetch --unshallow" in result.stderr
    assert (tmp_path / "calls").read_text() == f"-C {tmp_path} rev-parse --is-shallow-repository\n"
