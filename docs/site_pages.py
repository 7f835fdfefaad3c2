"""A MkDocs hook that adds what lies outside docs/: the README, examples, the API reference."""

import re
import tomllib
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Link, Navigation
from mkdocs.structure.pages import Page

import corefbench
from corefbench.formats.format import READING_OPTIONS

ROOT = Path(__file__).parents[1]
_PAGES = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md"}
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```", re.MULTILINE)
_BLOCK_OR_ROW = re.compile(rf"{_BLOCK.pattern}|^ *\|.*", re.MULTILINE)
_COMMAND = re.compile(r"(corefbench|make|pip|python|git|\.) |[A-Z_]+=|#|\s|$")
_INSTALL = re.compile(r"^```.*\n(?=(?:(?!```).*\n)*?(?:pip install|make demo))", re.MULTILINE)
_ARGUMENTS = tomllib.loads((ROOT / "docs/arguments.toml").read_text(encoding="utf-8"))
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
_NAMES = [*sorted(corefbench.__all__, key=str.lower), *_IN_SUB_PACKAGES]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    copied = ["LICENSE", "CITATION.cff", *(f"examples/{p.name}" for p in ROOT.glob("examples/*.*"))]
    for source, name in {**_PAGES, **{path: path for path in copied}}.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    reference = "# API reference\n\n" + "".join(f"::: corefbench.{name}\n\n" for name in _NAMES)
    for title, names in {
        "Scoring rules": ["convention", "match", "singletons", "zeros", "plurals"],
        "Reading options": [*READING_OPTIONS],
    }.items():
        reference += f"\n## {title}\n\n"
        reference += "".join(f"- **`{name}`**: {_ARGUMENTS['*'][name]}\n" for name in names)
    files.append(File.generated(config, "api-reference.md", content=reference))
    return files


def on_nav(nav: Navigation, config: MkDocsConfig, files: Files) -> Navigation:
    """The leaderboard is built after the manual, so a strict `nav` cannot name it."""
    if board := config.extra["board"]:
        nav.items.insert(1, Link("Leaderboard", board))
    return nav


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """The pages are written for GitHub. In the site, they all stand in one folder."""
    markdown = re.sub(r"\]\((?:docs|\.\.)/", "](", markdown)
    for source, name in _PAGES.items():
        markdown = markdown.replace(f"]({source}", f"]({name}")
    markdown = _BLOCK_OR_ROW.sub(_for_site, markdown)
    if config.repo_url and page.file.src_uri in ("index.md", "tutorial.md"):
        clone = f"git clone {config.repo_url} corefbench && cd corefbench\n"
        markdown = _INSTALL.sub(lambda fence: fence[0] + clone, markdown, count=1)
    return markdown


def _for_site(found: re.Match[str]) -> str:
    text, language, code = found[0], found[1], found[2]
    if code is None:  # A table's row. GitHub needs `\|` even in code, where MkDocs would show it.
        return re.sub(r"(`+).+?\1", lambda span: span[0].replace("\\|", "|"), text)
    is_shell = not language and all(map(_COMMAND.match, code.splitlines()))
    return f"```sh\n{code}```" if is_shell else text


def on_post_page(output: str, **context: Any) -> str:
    """With this mark, the link to the repository would ask its host for the number of stars."""
    return output.replace(' data-md-component="source"', "")


class Reference(griffe.Extension):
    """Lists every argument and field with its description, and shows `>>>` examples as code."""

    def on_package(self, *, pkg: griffe.Module, **context: Any) -> None:
        for name in _NAMES:
            obj = pkg[name].final_target if pkg[name].is_alias else pkg[name]
            _document(obj, obj.name)
            for member in obj.members.values():
                if not member.name.startswith("_"):
                    _document(member, obj.name, f"{obj.name}.{member.name}")


def _document(obj: griffe.Object, *owners: str) -> None:
    descriptions = dict(_ARGUMENTS["*"])
    for owner in owners:
        for heading, table in _ARGUMENTS.items():
            descriptions |= table if owner in heading.split() else {}

    text = obj.docstring.value if obj.docstring else ""
    obj.docstring = griffe.Docstring(_EXAMPLE.sub("", text), parent=obj)
    sections = []
    for section in obj.docstring.parse("google"):
        if isinstance(section, griffe.DocstringSectionParameters):
            descriptions |= {each.name: each.description for each in section.value}
        else:
            sections.append(section)

    listed = []
    for parameter in _parameters(obj):
        is_keywords = parameter.kind is griffe.ParameterKind.var_keyword
        name = f"**{parameter.name}" if is_keywords else parameter.name
        # A field or attribute of the same name would only repeat this entry.
        field = obj.members.pop(parameter.name, None)
        own = field.docstring.value if field and field.docstring else ""
        listed.append(
            griffe.DocstringParameter(
                name,
                description=f"{descriptions.get(name, '')} {own}".strip(),
                annotation=parameter.annotation,
                value=None if is_keywords else parameter.default,
            )
        )
    if listed:
        sections.append(griffe.DocstringSectionParameters(listed))
    examples = [f"```pycon\n{example}\n```" for example in _EXAMPLE.findall(text)]
    obj.docstring.parsed = [*sections, *map(griffe.DocstringSectionText, examples)]


def _parameters(obj: griffe.Object) -> list[griffe.Parameter]:
    if isinstance(obj, griffe.Class) and "Struct" in map(str, obj.bases):
        return [
            griffe.Parameter(name, annotation=field.annotation, default=field.value)
            for name, field in obj.attributes.items()
            if "property" not in field.labels
        ]
    return [each for each in getattr(obj, "parameters", ()) if each.name not in ("self", "cls")]
