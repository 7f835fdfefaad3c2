"""Invented dialogues with their predictions. A word is text/gold entities/predicted entities."""

from corefbench.schema import Gold
from tests.builders import dialogue, save

EVERY_ERROR = [
    "I/ann/a saw Bo/bo/b and Cy/cy/",
    "did he/bo/a see you/ann/c or it//b",
    "we/ann+bo/b told him/cy/d about Di/di/e and Ed/ed/b",
    "you/ann/a know",
]


def toy(folder, *, speaker="Ann", last_word="know", name="toy"):
    lines = [[last_word if w == "know" else w for w in line.split()] for line in EVERY_ERROR]
    return predicted(folder / "toy.jsonl", {name: lines}, speaker=speaker, literal=last_word)


def predicted(path, dialogues, *, speaker="Ann", literal=None):
    """Write the predictions, and return their path and the gold."""
    golds, rows = [], []
    for name, lines in dialogues.items():
        turns = []
        for number, line in enumerate(lines):
            words = [
                [word, "", ""] if word == literal else [*word.split("/"), "", ""][:3]
                for word in (line.split() if isinstance(line, str) else line)
            ]
            mentions = [(i, i + 1, *g.split("+")) for i, (_, g, _) in enumerate(words) if g]
            turns.append((speaker, [word for word, _, _ in words], mentions))
            spans = [_span(i, p) for i, (*_, p) in enumerate(words) if p]
            rows.append({"dialogue_id": name, "turn": number, "mentions": spans})
        golds.append(dialogue(name, *turns, domain=""))
    return save(path, rows), Gold(corpus="toy", split=None, dialogues=golds)


def _span(start, entities):
    named = {"entities": entities.split("+")} if "+" in entities else {"entity": entities}
    return {"start": start, "end": start + 1, **named}
