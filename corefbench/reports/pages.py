"""Renders a page that carries its own style and script, and that can load or run nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from corefbench import __version__
from corefbench.comparison.figures import interval_text
from corefbench.comparison.titles import metric_title, percent


def render_page(package: str, name: str, *, scripts: Sequence[str] = (), **context: Any) -> bytes:
    """Fill `name`.html from the templates of `package`, with `name`.css and `name`.js inside.

    `scripts` go before the latter, as parts of the same script.
    """
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("corefbench.reports")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "interval": interval_text,
        "metric_title": metric_title,
        "thousands": "{:,}".format,
        "json_block": _json_block,
    }
    style, script = (
        "".join(loader.get_source(environment, file)[0] for file in files)
        for files in (["page.css", f"{name}.css"], [*scripts, f"{name}.js"])
    )
    policy = (
        f"default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; "
        f"style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    )
    page = environment.get_template(f"{name}.html").render(
        policy=policy,
        style=Markup(style),
        script=Markup(script),
        version=__version__,
        **context,
    )
    # A file's name may hold bytes that are no text.
    return page.encode(errors="backslashreplace")


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _json_block(value: object) -> Markup:
    """Without a `<`, nothing in the data can end the script element that holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))
