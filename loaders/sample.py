"""A small corpus that ships with the package. It is model-written and model-labelled.

Its files in data/ are marked transcripts. Here the spelling of an entity also gives its type:
a capital for a person, `@` for a location, `~` for a time. Reference types follow from a mention's
words. Both kinds of label have MuDoCo's names.
"""

import re
from pathlib import Path

from msgspec.structs import replace

from corefbench.formats.chats.transcripts import read_transcript
from corefbench.formats.source import read_blocks
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.schema import Mention

_SIGILS = {"@": "location", "~": "time"}
_REFERENCE_TYPES = {
    "personal_pronoun": re.compile(
        r"i|me|my|mine|you|your|he|him|his|she|her|it|we|us|ours?|they|them"
    ),
    "demonstrative_pronoun": re.compile(r"this|that|then"),
    "location_pronoun": re.compile(r"t?here"),
    "ordinal_reference": re.compile(r"the (first|second|other) one"),
    "content_reference": re.compile(r"(an?|the|this|that|one|my|your|his|her|our) .+"),
}


def _locate(request: Request) -> Sources:
    return Sources([Path(__file__).with_name("data") / f"sample-{request.split}.txt"])


def _read(paths: list[Path], request: Request) -> Loaded:
    return Loaded(
        [
            replace(d, turns=[replace(t, mentions=[*map(_typed, t.mentions)]) for t in d.turns])
            for d in read_transcript(paths[0], read_blocks(paths[0]), "sample")
            if d.turns[0].domain in request.domains
        ]
    )


def _typed(mention: Mention) -> Mention:
    return replace(
        mention,
        entity_types=[_entity_type(mention.entities[0])],
        reference_types=_references(mention.text),
    )


def _entity_type(entity: str) -> str:
    return "person" if entity[0].isupper() else _SIGILS.get(entity[0], "entity")


def _references(words: str) -> list[str]:
    """Return the first reference type that fits. A name has none."""
    return [name for name, form in _REFERENCE_TYPES.items() if form.fullmatch(words.lower())][:1]


SAMPLE = Corpus(
    name="sample",
    summary="Model-written, model-labelled chat and assistant tasks, for trying things out",
    domains=("assistant", "chat"),
    licence="Apache-2.0",
    licence_id="apache-2.0",
    citation="",
    locate=_locate,
    read=_read,
    rankable=False,
)
