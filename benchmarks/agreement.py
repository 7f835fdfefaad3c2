"""Compares the labels of `assistant-chats` with a second, independent labelling of a sample.

python benchmarks/agreement.py
"""

from collections import Counter
from pathlib import Path

from links import links

from corefbench import Gold, PredictedMention, evaluate, load_dialogues
from corefbench.language.pronouns import PRONOUNS
from corefbench.loaders.assistant_chats import labelled_turns, read_labels
from corefbench.loaders.assistant_sources import Message
from corefbench.schema import SPLITS, Dialogue

SECOND = Path(__file__).with_name("data") / "assistant-chats-second.jsonl"


def _marked(dialogue: Dialogue, words: set[str]) -> list[bool]:
    return [
        any((m.start, m.end) == (at, at + 1) for m in turn.mentions)
        for turn in dialogue.turns
        for at, token in enumerate(turn.tokens)
        if token.lower() in words
    ]


def main() -> None:
    whole = {d.dialogue_id: d for split in SPLITS for d in load_dialogues("assistant-chats", split)}
    sample, rows = [], []
    counts: Counter[str] = Counter()
    for labels in read_labels(SECOND):
        sample.append(first := whole[labels.id])
        messages = [Message(turn.speakers[0], turn.text) for turn in first.turns]
        second = Dialogue("", labels.id, [*labelled_turns(labels.id, "", messages, labels)])
        answers = [
            [PredictedMention(m.start, m.end, entities=m.entities) for m in turn.mentions]
            for turn in second.turns
        ]
        rows += [
            {"dialogue_id": labels.id, "turn": n, "mentions": a} for n, a in enumerate(answers)
        ]
        counts.update(f"link {x.is_right}" for x in links(first, answers) if x.is_third_person)
        both = zip(_marked(first, {"it"}), _marked(second, {"it"}), strict=True)
        counts.update(f"it {one == other}" for one, other in both)

    anaphors = {w for w, p in PRONOUNS.items() if p.person == 3} | {
        "this",
        "that",
        "these",
        "those",
    }
    for title, dialogues in [("The corpus", [*whole.values()]), ("The sample", sample)]:
        tokens = sum(len(turn.tokens) for dialogue in dialogues for turn in dialogue.turns)
        marked = sum(sum(_marked(dialogue, anaphors)) for dialogue in dialogues)
        print(f"{title}: {tokens:,} tokens, {marked:,} third-person and demonstrative pronouns")
    gold = Gold(corpus="sample", split=None, dialogues=sample)
    scores = evaluate(rows, gold, plurals="split-antecedent").scores
    print(f"CoNLL F1, with plurals: {100 * scores.conll_f1:.1f}")
    for key, title in [("link", "Third-person links"), ("it", 'Whether "it" refers')]:
        same, other = counts[f"{key} True"], counts[f"{key} False"]
        print(f"{title}: {100 * same / (same + other):.1f}% agree, of {same + other:,}")


if __name__ == "__main__":
    main()
