"""The scheme and the share of each source of training dialogues."""

import sys
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.stream.settings import Scheme, StreamSettings
from corefbench.errors import CorefbenchError
from corefbench.loaders.gold import built_in
from corefbench.terminal import printable

Value = TypeVar("Value")


def with_sources(job: TrainingJob, settings: StreamSettings, default: Scheme) -> StreamSettings:
    """Give each source the scheme that the user or its corpus declares, else the validation's."""
    sources = [*dict.fromkeys(dialogue.corpus for dialogue in job.train)]
    asked = _by_source("source_schemes", settings.source_schemes, [*sources, job.validation.corpus])
    validated = asked.get(job.validation.corpus) or job.validation.scheme or default
    schemes: dict[str, Scheme] = {}
    for source in sources:
        corpus = built_in(source)
        schemes[source] = asked.get(source, corpus.scheme if corpus else validated)
        print(printable(f"{source} is learnt as the scheme {schemes[source]}"), file=sys.stderr)
    learnt = sorted(set(schemes.values()), key=lambda scheme: (scheme != validated, scheme))
    shares = _by_source("shares", settings.shares, sources)
    return replace(settings, source_schemes=schemes, schemes=tuple(learnt), shares=shares)


def _by_source(setting: str, values: Mapping[str, Value], sources: list[str]) -> dict[str, Value]:
    """A setting may name a file without its suffixes."""
    names = {source: (source.partition(".")[0], source) for source in sources}
    if unknown := sorted(set(values).difference(*names.values())):
        raise CorefbenchError(
            f"the setting {setting} names {unknown[0]!r}, but the data is {', '.join(names)}."
        )
    return {source: values[n] for source in sources for n in names[source] if n in values}
