"""Small corpora and prediction files for tests."""

import json

from corefbench.schema import Dialogue, Gold, Mention, Turn, join_tokens, stretch


def dialogue(name, *turns):
    """Each turn is (speaker, text, mentions), and each mention is (start, end, *entities)."""
    rows = []
    for number, (speaker, line, spans) in enumerate(turns):
        tokens = line.split(" ") if line else []
        text, offsets = join_tokens(tokens)
        rows.append(
            Turn(
                corpus="toy",
                dialogue_id=name,
                turn=number,
                source_id=str(number),
                domain="chat",
                speakers=[speaker] if speaker else [],
                text=text,
                tokens=tokens,
                token_offsets=offsets,
                sentence_starts=[0] if tokens else [],
                mentions=[Mention(s, e, stretch(text, offsets, s, e), ids) for s, e, *ids in spans],
            )
        )
    return Dialogue("toy", name, rows)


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
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def save(path, content):
    """Write text, bytes or rows of JSON."""
    content = as_lines(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def entities(documents):
    """The spans of each document, grouped by entity, without the entities' names."""
    found = []
    for document in documents:
        groups = {}
        for start, end, entity in document.mentions.tolist():
            groups.setdefault(entity, []).append((start, end))
        found.append(sorted(groups.values()))
    return found
