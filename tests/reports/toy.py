"""One invented dialogue with every kind of error."""

from corefbench.schema import Gold
from tests.builders import dialogue, save

# A word is text/gold entities/predicted entity.
TURNS = [
    "I/ann/a saw Bo/bo/b and Cy/cy/",
    "did he/bo/a see you/ann/c or it//b",
    "we/ann+bo/b told him/cy/d about Di/di/e and Ed/ed/b",
    "you/ann/a know",
]


def toy(folder, *, speaker="Ann", last_word="know", name="toy"):
    turns, rows = [], []
    for number, line in enumerate(TURNS):
        words = [[*word.split("/"), "", ""][:3] for word in line.split()]
        tokens = [last_word if word == "know" else word for word, _, _ in words]
        mentions = [(i, i + 1, *g.split("+")) for i, (_, g, _) in enumerate(words) if g]
        turns.append((speaker, tokens, mentions))
        spans = [{"start": i, "end": i + 1, "entity": p} for i, (*_, p) in enumerate(words) if p]
        rows.append({"dialogue_id": name, "turn": number, "mentions": spans})
    gold = Gold(corpus="toy", split=None, dialogues=[dialogue(name, *turns, domain="")])
    return save(folder / "toy.jsonl", rows), gold
