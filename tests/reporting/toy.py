"""One invented dialogue with every kind of error."""

import json

from corefbench.schema import Dialogue, Gold, Mention, Turn, join_tokens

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
        text, offsets = join_tokens(tokens)
        mentions = [Mention(i, i + 1, w, g.split("+")) for i, (w, g, _) in enumerate(words) if g]
        turns.append(
            Turn(
                corpus="toy",
                dialogue_id=name,
                turn=number,
                source_id=str(number),
                domain="",
                speakers=[speaker],
                text=text,
                tokens=tokens,
                token_offsets=offsets,
                sentence_starts=[0],
                mentions=mentions,
            )
        )
        spans = [{"start": i, "end": i + 1, "entity": p} for i, (*_, p) in enumerate(words) if p]
        rows.append({"dialogue_id": name, "turn": number, "mentions": spans})
    path = folder / "toy.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path, Gold(corpus="toy", split=None, dialogues=[Dialogue("toy", name, turns)])
