"""A MkDocs hook that adds what lies outside docs/: the README, examples, the API reference."""

import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Link, Navigation

import corefbench

ROOT = Path(__file__).parents[1]
_PAGES = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md"}
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_IN_SUB_PACKAGES = [
    "baselines.recipes.TrainingJob",
    "baselines.recipes.load_model",
    "baselines.recipes.train_model",
    "comparison.interval",
    "comparison.score_by",
    "leaderboard.build_leaderboard",
    "leaderboard.init_submission",
    "leaderboard.validate_submissions",
    "tasks.pairs.PairSystem",
    "tasks.reg.RegSystem",
    "tasks.reg.pronoun_or_name",
]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    copied = ["LICENSE", "CITATION.cff", *(f"examples/{p.name}" for p in ROOT.glob("examples/*.*"))]
    for source, name in {**_PAGES, **{path: path for path in copied}}.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    names = [*sorted(corefbench.__all__, key=str.lower), *_IN_SUB_PACKAGES]
    reference = "# API reference\n\n" + "".join(f"::: corefbench.{name}\n\n" for name in names)
    files.append(File.generated(config, "api-reference.md", content=reference))
    return files


def on_nav(nav: Navigation, config: MkDocsConfig, files: Files) -> Navigation:
    """The leaderboard is built after the manual, so a strict `nav` cannot name it."""
    if board := config.extra["board"]:
        nav.items.insert(1, Link("Leaderboard", board))
    return nav


def on_page_markdown(markdown: str, **context: Any) -> str:
    """Links are written for the repository. In the site, all pages stand in one folder."""
    markdown = re.sub(r"\]\((?:docs|\.\.)/", "](", markdown)
    for source, name in _PAGES.items():
        markdown = markdown.replace(f"]({source}", f"]({name}")
    return markdown


class FencedExamples(griffe.Extension):
    """Shows a docstring's `>>>` examples as code."""

    def on_instance(self, *, obj: griffe.Object, **context: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub("```pycon\n\\g<0>\n```", obj.docstring.value)
