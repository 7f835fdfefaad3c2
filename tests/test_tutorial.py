import re
import shlex
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def test_the_tutorial_ends_in_a_verified_submission(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for language, name, text in BLOCK.findall(TUTORIAL.read_text()):
        if language == "sh":
            for line in text.splitlines():
                result = cli(*shlex.split(line.removeprefix("corefbench ")))
                assert result.status == 0, (line, result.err)
        else:
            path = Path(name)
            rest = path.read_text().partition("[links]")[1:] if path.exists() else ()
            path.write_text(text + "".join(rest))
    assert result.out.startswith("leaderboard/submissions/mine: verified")
