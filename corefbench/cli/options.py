"""Options that several commands share. Each is named as the library's argument is."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

import corefbench
from corefbench.cli.parsing import FileName, key_values, positive_number
from corefbench.errors import CorefbenchError
from corefbench.metrics.rules import Convention, Match, Plurals, Singletons, Zeros
from corefbench.tasks.gold import CorpusSpec, GoldLike
from corefbench.tasks.protocol import Task
from corefbench.tasks.registry import DEFAULT_TASK, TASKS, get_task

_Function = TypeVar("_Function", bound=Callable[..., Any])

CORPUS_HELP = "a built-in name (see `corefbench corpora`) or the path of your own file or folder"
FILE = FileName()
NAME = click.Path(readable=False)
"""A name or a path, kept as it was typed."""
COUNT = click.IntRange(min=1)


def together(*options: Callable[[Any], Any]) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def flag(*names: str, help: str, **attributes: Any) -> Callable[[_Function], _Function]:
    return click.option(*names, is_flag=True, help=help, **attributes)


def output(metavar: str, help: str, *, required: bool = False) -> Callable[[_Function], _Function]:
    return click.option("-o", "--output", type=FILE, metavar=metavar, required=required, help=help)


as_json = flag("--json", "as_json", help="print JSON instead of a table")
overwrite = flag("--overwrite", help="replace an existing output")
resume = flag("--resume", help="complete an unfinished output")
skip_replay = flag(
    "--skip-replay", help="use stored answers without a check that the system still gives them"
)
reading = together(
    flag("--skip-unsupported", help="leave out mentions that cannot be read instead of refusing"),
    click.option("--speaker-column", metavar="NAME", help="a table's column of speakers"),
    click.option("--text-column", metavar="NAME", help="a table's column of turns"),
    click.option(
        "--dialogue-column", metavar="NAME", help="a table's column of dialogue ids, or none"
    ),
    click.option(
        "--select",
        metavar="EXPRESSION",
        help="JMESPath that turns a row of JSON into {id, messages: [{role, content}]}, or a list",
    ),
    click.option("--encoding", metavar="NAME", help="of your text files (default: utf-8)"),
    flag(
        "--skip-unlabelled", help="leave out the dialogues of your gold that have no label at all"
    ),
    flag("--keep-unlabelled", help="score those dialogues as having no mentions"),
    click.option("--predictions-key", metavar="KEY", help="the key of a row with the predictions"),
    click.option("--columns", metavar="word=N,speaker=N", help="of a CoNLL file, counted from 1"),
    click.option(
        "--turns",
        type=click.Choice(["sentence", "speaker"]),
        help="in your own file, make a turn of each sentence, or of each run of one speaker",
    ),
)
"""A flag for each option of `formats.format.ReadOptions`."""
domains = click.option(
    "--domain", "domains", multiple=True, metavar="NAME", help="keep this domain; may be repeated"
)
source = together(
    click.option("--data-dir", type=FILE, metavar="DIR", help="the folder with the corpus's files"),
    domains,
    reading,
)
data_dirs = click.option(
    "--data-dir",
    "data_dirs",
    multiple=True,
    callback=key_values,
    metavar="CORPUS=DIR",
    help="the folder with a corpus's source files; may be repeated",
)
key = click.option(
    "--gold", type=FILE, metavar="FILE", help="a key to score against, singletons kept"
)
task = together(
    click.option("--task", type=click.Choice([*TASKS]), help="default: coref"),
    click.option("--subset", help="for --task pairs, such as core-ext-core"),
)
_RULES = {
    "convention": (
        get_args(Convention),
        "score as Xu and Choi (the default for a corpus), CoNLL-2012 (for a key), the CRAC shared "
        "tasks or CODI-CRAC do; the next four options override its parts",
    ),
    "match": (get_args(Match), "when a predicted mention counts as a gold one"),
    "singletons": (get_args(Singletons), "score entities of one mention, or do not"),
    "zeros": (get_args(Zeros), "how to pair mentions whose head is an empty node"),
    "plurals": (get_args(Plurals), "how to score mentions of several entities"),
}
rules = together(
    *(click.option(f"--{n}", type=click.Choice(c), help=text) for n, (c, text) in _RULES.items())
)
by = click.option(
    "--by",
    multiple=True,
    type=click.Choice(["domain", "speakers", "dialogue", "mention"]),
    help="add scores by domain, by number of speakers or for each dialogue, or those of links by "
    "kind of mention and by distance; may be repeated",
)
predictions = together(
    flag("--gold-mentions", default=None, help="declare that the system had the gold mentions"),
    flag("--allow-missing", help="score missing dialogues and turns as empty"),
)
timeout = click.option(
    "--timeout",
    type=positive_number,
    default=300,
    metavar="SECONDS",
    help="the longest that one turn may take (default: 300)",
)
system_options = click.option(
    "--option",
    "options",
    multiple=True,
    callback=key_values,
    metavar="KEY=VALUE",
    help="a keyword for SYSTEM, such as device=cpu; may be repeated",
)
system_settings = together(
    click.option("--command", "program", help="an outside program to run instead, as 'prog args'"),
    system_options,
    timeout,
)
system = together(click.argument("system", required=False, type=NAME), system_settings)
concurrency = together(
    click.option(
        "--concurrency",
        type=COUNT,
        default=1,
        metavar="N",
        help="keep N dialogues under way, for a system that waits or is a program",
    ),
    click.option(
        "--workers",
        type=COUNT,
        default=1,
        metavar="N",
        help="share the dialogues among N processes",
    ),
    click.option(
        "--cluster", metavar="ADDRESS", help="share them among a Dask scheduler's workers"
    ),
)
lookahead = click.option(
    "--lookahead",
    type=click.IntRange(0),
    default=0,
    metavar="K",
    help="take each answer K turns late, from a system that can wait (default: 0, online)",
)
max_dialogues = click.option(
    "--max-dialogues", type=COUNT, metavar="N", help="run only the first N dialogues, as a trial"
)
on_invalid = click.option(
    "--on-invalid",
    type=click.Choice(["stop", "empty"]),
    default="stop",
    help="at an answer that is not valid: stop (the default), or count it and score it as empty",
)
SYSTEM_HELP = (
    "SYSTEM is one of `corefbench systems`, a model's folder, module:name or file.py:name."
)


def corpus(*, required: bool = False) -> Callable[[_Function], _Function]:
    return together(
        click.option("--corpus", type=NAME, required=required, help=CORPUS_HELP),
        click.option("--split", help="train, validation or test (the default)"),
        source,
    )


def take_corpus(arguments: dict[str, Any]) -> CorpusSpec:
    """Remove the options of `corpus` from a command's arguments, and return what they name."""
    named: dict[str, Any] = {
        name: arguments.pop(name) or None for name in ("corpus", "split", "data_dir", "domains")
    }
    return CorpusSpec(**named)


def take_gold(arguments: dict[str, Any]) -> GoldLike:
    """Likewise, where `key` may stand in their place."""
    path, spec = arguments.pop("gold", None), take_corpus(arguments)
    if path and spec != CorpusSpec():
        raise CorefbenchError(
            "--gold is scored whole, so it takes no --corpus, --split, --domain or --data-dir."
        )
    return path or spec


def take_rules(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments.pop(name) for name in _RULES}


def take_task(arguments: dict[str, Any]) -> Task:
    """Likewise for the options of `task` and `rules`."""
    name = arguments.pop("task") or DEFAULT_TASK
    return get_task(name, subset=arguments.pop("subset"), **take_rules(arguments))


def take_system(arguments: dict[str, Any], default: str | None = None) -> object:
    """Likewise for SYSTEM and `--command`."""
    system, program = arguments.pop("system"), arguments.pop("program")
    if program is None and (system or default):
        return system or default
    if system is not None or program is None:
        raise CorefbenchError("name one system: either SYSTEM, such as `rules`, or --command.")
    if arguments["options"]:
        raise CorefbenchError("--option goes with SYSTEM. Put a program's options in --command.")
    return corefbench.CommandResolver(program)
