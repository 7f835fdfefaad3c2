"""The dialogues, corpora and prediction files that tests are made of."""

import json
import random

import msgspec

from corefbench import run
from corefbench.formats.registry import writable_formats
from corefbench.schema import Dialogue, Gold, Mention, Turn, Utterance, join_tokens, span_text

TOKEN_FORMATS = [name for name in writable_formats() if name not in ("csv", "marked")]
"""The others hold raw text, which is tokenized anew."""
ENTITY_TYPES = {"P": "person", "L": "location", "E": "entity", "T": "time"}
REFERENCE_TYPES = {
    "p": "personal_pronoun",
    "l": "location_pronoun",
    "m": "demonstrative_pronoun",
    "d": "definite_determiner",
    "c": "content_reference",
    "o": "ordinal_reference",
}


def dialogue(name, *turns, domain="chat", sentences=False):
    """Each turn is (speaker, text or tokens, mentions), a mention (start, end, *entities).

    With `sentences`, a full stop ends one.
    """
    rows = []
    for number, (speaker, line, spans) in enumerate(turns):
        tokens = line.split(" ") if line and isinstance(line, str) else [*line]
        text, offsets = join_tokens(tokens)
        rows.append(
            Turn(
                corpus="toy",
                dialogue_id=name,
                turn=number,
                source_id=str(number),
                domain=domain,
                speakers=[speaker] if speaker else [],
                text=text,
                tokens=tokens,
                token_offsets=offsets,
                sentence_starts=[
                    i for i in range(len(tokens)) if not i or (sentences and tokens[i - 1] == ".")
                ],
                mentions=[
                    m
                    if isinstance(m, Mention)
                    else Mention(*m[:2], span_text(text, offsets, *m[:2]), [*m[2:]])
                    for m in spans
                ],
            )
        )
    return Dialogue("toy", name, rows)


def marked(*lines, name="d", domain="reminders", sentences=False):
    """A line is `speaker: words`. A mention is `word_word=entity/labels`, a letter for a label."""
    turns = []
    for line in lines:
        speaker, _, words = line.partition(":")
        tokens, mentions = [], []
        for word in words.split():
            text, _, note = word.partition("=")
            start = len(tokens)
            tokens += text.split("_")
            if note:
                entities, _, labels = note.partition("/")
                types = [
                    [names[label] for label in labels if label in names]
                    for names in (ENTITY_TYPES, REFERENCE_TYPES)
                ]
                covered = " ".join(tokens[start:])
                mentions.append(Mention(start, len(tokens), covered, entities.split("+"), *types))
        turns.append((speaker, " ".join(tokens), mentions))
    return dialogue(name, *turns, domain=domain, sentences=sentences)


def gold_of(*dialogues):
    return Gold(corpus="toy", split="test", dialogues=list(dialogues))


def utterances(dialogue):
    return [Utterance.of(turn, gold_mentions=True) for turn in dialogue.turns]


TOY = Gold(
    corpus="toy",
    split="test",
    dialogues=[
        dialogue(
            "kitchen",
            ("Ann", "I met Zoë today .", [(0, 1, "ann"), (2, 3, "zoe")]),
            ("Bo", "Did you like her brother ?", [(1, 2, "ann"), (3, 4, "zoe"), (3, 5, "bro")]),
            (
                "Ann",
                "We like him , and the cat",
                [(0, 1, "ann", "zoe"), (2, 3, "bro"), (5, 7, "c")],
            ),
        ),
        dialogue(
            "street",
            ("Cy", "My bike is gone .", [(0, 1, "cy"), (0, 2, "bike")]),
            ("Di", "Oh no !", []),
            ("Cy", "I locked it", [(0, 1, "cy"), (2, 3, "bike")]),
        ),
    ],
)


def perfect_rows(gold=TOY):
    return [
        {
            "dialogue_id": turn.dialogue_id,
            "turn": turn.turn,
            "mentions": [
                {"start": m.start, "end": m.end, "entity": m.entities[0]}
                for m in turn.singular_mentions
            ],
        }
        for d in gold.dialogues
        for turn in d.turns
    ]


def as_lines(rows):
    return "".join(json.dumps(msgspec.to_builtins(row), ensure_ascii=False) + "\n" for row in rows)


def save(path, content):
    """Write text, bytes or rows of JSON."""
    content = as_lines(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_turns(path, *dialogues):
    return save(path, [turn for dialogue in dialogues for turn in dialogue.turns])


def entities(documents):
    """The spans of each document, grouped by entity, without the entities' names."""
    found = []
    for document in documents:
        groups = {}
        for start, end, entity in document.mentions.tolist():
            groups.setdefault(entity, []).append((start, end))
        found.append(sorted(groups.values()))
    return found


class NoisyOracle:
    """Reads the gold, and drops, isolates or misplaces about `noise` of its mentions."""

    def __init__(self, gold, noise, seed):
        self.turns = (turn for dialogue in gold.dialogues for turn in dialogue.turns)
        self.noise = noise
        self.rng = random.Random(seed)

    def reset(self):
        self.numbers = {}

    def step(self, turn):
        for mention in next(self.turns).singular_mentions:
            entity = self.numbers.setdefault(mention.entities[0], len(self.numbers))
            if self.rng.random() < self.noise:
                entity = self.rng.choice([None, 0, self.rng.randrange(1000, 10**6)])
            if entity is not None:
                yield {"start": mention.start, "end": mention.end, "entity": entity}


def write_predictions(path, gold, noise, *, seed=0, **header):
    given = header.pop("gold_mentions", False)
    run(NoisyOracle(gold, noise, seed), gold, path, gold_mentions=given, provenance=header)
    return path
