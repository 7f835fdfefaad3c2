"""Compares a system's rewritten turns with those that people wrote.

    python benchmarks/rewriting.py stream REWRITES [--option size=small] [--plot curve.svg]

REWRITES has the folders canard, cast and gecor. Words are taken in lower case, without articles,
prepositions, pronouns and auxiliaries. A turn is changed if the system adds such words, and right
if at least half of those are in the person's rewrite. Precision is right over changed. Recall is
over the turns in which the person replaced a third-person pronoun.
"""

import argparse
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from plots import plot

from corefbench import Conversation, PredictedMention, load_system
from corefbench.comparison.tables import Table
from corefbench.conversation.discourse import MIN_CONFIDENCE, Discourse
from corefbench.conversation.live import in_tokens
from corefbench.language.pronouns import PRONOUNS
from corefbench.language.tokenizer import make_utterance
from corefbench.loaders.assistant_sources import Chats, Message, read_canard, read_cast, read_gecor
from corefbench.schema import Utterance

_FUNCTION_WORDS = """
    a an the about above after against among around as at before between by during for from in
    into of off on onto out over through to under up upon with within without this that these
    those am is are was were be been being do does did have has had can could will would shall
    should may might must s re ve ll d m t
"""
IGNORED = frozenset({*_FUNCTION_WORDS.split(), *PRONOUNS})
THRESHOLDS = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
GECOR_TRAINING_DIALOGUES = 541

Answered = list[tuple[Message, Utterance, list[PredictedMention]]]


def read_sets(folder: Path, split: str) -> dict[str, Chats]:
    """CAsT 2021 is all validation, since its passages have terms of their own."""
    cast = folder / "cast"
    lines = (cast / "evaluation_topics_annotated_resolved_v1.0.tsv").read_text("utf-8").splitlines()
    rewrites = dict(line.split("\t") for line in lines)
    sets = {
        "CAsT 2019": {
            topic: [m._replace(rewrite=rewrites[f"{topic}_{n}"]) for n, m in enumerate(chat, 1)]
            for topic, chat in read_cast(cast / "evaluation_topics_v1.0.json").items()
        },
        "CAsT 2021": read_cast(cast / "2021_manual_evaluation_topics_v1.0.json"),
        "CANARD": read_canard(folder / "canard" / "dev.json"),
        "GECOR": read_gecor(folder / "gecor" / "CamRest676_annotated.json"),
    }
    return {
        name: {key: chat for key, chat in chats.items() if split_of(name, key) == split}
        for name, chats in sets.items()
    }


def split_of(name: str, dialogue: str) -> str:
    if name == "GECOR":
        return "train" if int(dialogue) < GECOR_TRAINING_DIALOGUES else "validation"
    is_even = zlib.crc32(dialogue.encode()) % 2 == 0
    return "train" if is_even and name != "CAsT 2021" else "validation"


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _third_person(text: str) -> Counter[str]:
    return Counter(w for w in _words(text) if w in PRONOUNS and PRONOUNS[w].person == 3)


def judge(text: str, ours: str, theirs: str) -> Counter[str]:
    added = set(_words(ours)) - set(_words(text)) - IGNORED
    right = bool(added) and 2 * len(added.intersection(_words(theirs))) >= len(added)
    wanted = bool(_third_person(text) - _third_person(theirs))
    return Counter(changed=bool(added), right=right, wanted=wanted, found=right and wanted)


def answer(system: object, chat: list[Message]) -> Answered:
    conversation = Conversation(system)
    answered = []
    for number, message in enumerate(chat):
        turn = make_utterance(message.text, [message.speaker], turn=number)
        said = conversation.say(message.speaker, message.text)
        mentions = in_tokens(turn, [mention.in_characters() for mention in said])
        answered.append((message, turn, mentions))
    return answered


def judged(chats: Iterable[Answered], min_confidence: float) -> Iterator[Counter[str]]:
    for chat in chats:
        discourse = Discourse(min_confidence)
        for message, turn, mentions in chat:
            rewritten = discourse.add(turn, mentions).rewritten
            if message.rewrite:
                yield judge(message.text, rewritten, message.rewrite)


def rates(counts: Counter[str]) -> tuple[float, float]:
    return (
        100 * counts["right"] / max(counts["changed"], 1),
        100 * counts["found"] / max(counts["wanted"], 1),
    )


def report(answers: dict[str, list[Answered]], picture: Path | None = None) -> None:
    rows = []
    lines: dict[str, list[tuple[float, float]]] = {name: [] for name in [*answers, "Pooled"]}
    for threshold in sorted({*THRESHOLDS, MIN_CONFIDENCE}):
        counts = [sum(judged(chats, threshold), Counter[str]()) for chats in answers.values()]
        counts.append(sum(counts, Counter[str]()))
        for line, own in zip(lines.values(), counts, strict=True):
            line += [rates(own)[::-1]] if own["changed"] else []
        title = f"{threshold}{', the default' * (threshold == MIN_CONFIDENCE)}"
        rows.append([title, *("{:.1f} / {:.1f}".format(*rates(own)) for own in counts)])
    rows.append(["Turns to rewrite", *(str(own["wanted"]) for own in counts)])
    print("Precision / recall")
    Table.from_rows(["Least confidence", *answers, "Pooled"], rows).print()
    if picture:
        plot(picture, lines, "Recall (%)", "Precision (%)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system")
    parser.add_argument("rewrites", type=Path)
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--split", choices=["train", "validation"], default="validation")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    system = load_system(args.system, dict(option.split("=", 1) for option in args.option))
    sets = read_sets(args.rewrites, args.split)
    answers = {name: [answer(system, c) for c in chats.values()] for name, chats in sets.items()}
    report(answers, args.plot)


if __name__ == "__main__":
    main()
