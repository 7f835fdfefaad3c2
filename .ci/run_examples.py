"""Runs the `sh` blocks of the tutorial and the README here, with the `corefbench` that is on PATH.

Usage: python run_examples.py [tutorial] [readme] [llm]
"""

import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def blocks(page: str) -> list[tuple[str, str, str]]:
    return BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))


def shell(commands: str) -> str:
    output = subprocess.check_output(["bash", "-exc", commands], text=True)
    print(output, flush=True)
    return output


def readme_commands(*, with_llm: bool) -> str:
    scripts = [text for language, _, text in blocks("README.md") if language == "sh"]
    return "".join(text for text in scripts if ("=URL" in text) == with_llm)


def tutorial() -> None:
    output = ""
    for language, name, text in blocks("docs/tutorial.md"):
        if language == "sh":
            output += shell(text)
        elif name:
            # The reader replaces only the lines above `[links]` in submission.toml.
            path = Path(name)
            rest = path.read_text().partition("[links]")[1:] if path.exists() else ()
            path.write_text(text + "".join(rest))
    assert "leaderboard/submissions/mine: verified" in output


def readme() -> None:
    output = shell(readme_commands(with_llm=False))
    assert "CoNLL F1" in output
    assert "user: call Mia\n" in output


def llm() -> None:
    """The README's block that needs the extra `llm`. The LLM is the tests' loopback server."""
    server = runpy.run_path(str(ROOT / "tests/llm/servers.py"))["ChatServer"]()
    try:
        output = shell(readme_commands(with_llm=True).replace("=URL", f"={server.url}"))
    finally:
        server.stop()
    assert re.search(r"^stream +\d", output, re.MULTILINE)
    assert server.requests


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {"tutorial": tutorial, "readme": readme, "llm": llm}[part]()
