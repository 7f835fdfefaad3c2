"""A small corpus that ships with the package. It is model-written and model-labelled.

Its files in data/ read like this:

    == dialogue-id domain
    Ann: [I|Ann] saw [[your|Bo] bike|bike] at [the pool|@pool] on [Monday|~monday].
    Ann & Bo: [We|Ann+Bo] know.

A mention is `[text|entity]`, and `+` joins the entities of a plural. The spelling of an entity
gives its type: a capital for a person, `@` for a location, `~` for a time. Reference types follow
from a mention's words. Both kinds of label have MuDoCo's names.
"""

import re
from pathlib import Path

from corefbench.language.tokenizer import make_utterance
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.schema import Dialogue, Mention, Turn, stretch

_MARKUP = re.compile(r"\[|\|(?P<entities>[^\]]+)\]|(?P<text>[^\[|]+)")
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
    dialogues = []
    for block in paths[0].read_text(encoding="utf-8").split("\n== ")[1:]:
        heading, *lines = block.strip().splitlines()
        dialogue_id, domain = heading.split()
        if domain in request.domains:
            turns = [_turn(line, dialogue_id, number, domain) for number, line in enumerate(lines)]
            dialogues.append(Dialogue("sample", dialogue_id, turns))
    return Loaded(dialogues)


def _turn(line: str, dialogue_id: str, number: int, domain: str) -> Turn:
    speakers, _, marked_up = line.partition(": ")
    text = ""
    starts: list[int] = []
    spans: list[tuple[int, int, list[str]]] = []
    for piece in _MARKUP.finditer(marked_up):
        if piece["text"]:
            text += piece["text"]
        elif piece["entities"]:
            spans.append((starts.pop(), len(text), piece["entities"].split("+")))
        else:
            starts.append(len(text))

    utterance = make_utterance(text, speakers.split(" & "), turn=number)
    mentions = []
    for first, stop, entities in sorted(spans):
        start, end = utterance.token_span(first, stop)
        words = stretch(text, utterance.token_offsets, start, end)
        mentions.append(
            Mention(start, end, words, entities, [_entity_type(entities[0])], _references(words))
        )
    return Turn(
        corpus="sample",
        dialogue_id=dialogue_id,
        turn=number,
        source_id=str(number),
        domain=domain,
        speakers=utterance.speakers,
        text=text,
        tokens=utterance.tokens,
        token_offsets=utterance.token_offsets,
        sentence_starts=utterance.sentence_starts,
        mentions=mentions,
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
