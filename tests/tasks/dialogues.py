"""Invented dialogues. A mention is written `word_word=entity/labels`, a letter for each label."""

import json

import msgspec

from corefbench.schema import Dialogue, Gold, Mention, Turn, Utterance, join_tokens

ENTITY_TYPES = {"P": "person", "L": "location", "E": "entity", "T": "time"}
REFERENCE_TYPES = {
    "p": "personal_pronoun",
    "l": "location_pronoun",
    "m": "demonstrative_pronoun",
    "d": "definite_determiner",
    "c": "content_reference",
    "o": "ordinal_reference",
}


def dialogue(*lines, name="d", domain="reminders"):
    turns = []
    for number, line in enumerate(lines):
        speaker, _, marked_up = line.partition(":")
        tokens, mentions = [], []
        for word in marked_up.split():
            text, _, note = word.partition("=")
            start = len(tokens)
            tokens += text.split("_")
            if note:
                entities, _, labels = note.partition("/")
                types = [
                    [names[label] for label in labels if label in names]
                    for names in (ENTITY_TYPES, REFERENCE_TYPES)
                ]
                words = " ".join(tokens[start:])
                mentions.append(Mention(start, len(tokens), words, entities.split("+"), *types))
        text, offsets = join_tokens(tokens)
        turns.append(
            Turn(
                corpus="toy",
                dialogue_id=name,
                turn=number,
                source_id=str(number),
                domain=domain,
                speakers=[speaker],
                text=text,
                tokens=tokens,
                token_offsets=offsets,
                sentence_starts=[0] if tokens else [],
                mentions=mentions,
            )
        )
    return Dialogue("toy", name, turns)


def gold(*dialogues):
    return Gold(corpus="toy", split="test", dialogues=list(dialogues))


def utterances(dialogue):
    return [Utterance.of(turn, gold_mentions=True) for turn in dialogue.turns]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(msgspec.to_builtins(row)) + "\n" for row in rows))
    return path


def write_corpus(path, *dialogues):
    return write_rows(path, [turn for dialogue in dialogues for turn in dialogue.turns])
