"""Emory NLP's character identification corpus: scenes of the sitcom Friends."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import accumulate, count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from corefbench.errors import CorefbenchError, excerpt
from corefbench.formats.format import Contents, Format
from corefbench.formats.json_rows import read_json
from corefbench.formats.parse_warnings import ParseWarnings
from corefbench.language.tokenizer import align_tokens
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_pinned
from corefbench.schema import Dialogue, Mention, Turn, join_tokens, span_text

DOMAIN = "sitcom"
_NO_CHARACTER = ("#GENERAL#", "#OTHER#")


class _Utterance(Struct):
    utterance_id: str
    speakers: list[str]
    tokens: list[list[str]]
    character_entities: list[list[object]]
    transcript: str = ""


class _Scene(Struct):
    scene_id: str
    utterances: list[object]


class _Episode(Struct):
    scenes: list[object]


class _File(Struct):
    episodes: list[_Episode]


def read_friends(
    path: Path, corpus: str, *, lumped: bool = False, blocks: Iterable[bytes] | None = None
) -> list[Dialogue]:
    """Read a file in the corpus's layout. A scene is a dialogue."""
    warnings = ParseWarnings(path)
    dialogues: dict[str, Dialogue] = {}
    for number, episode in enumerate(read_json(path, _File, blocks).episodes, 1):
        for record in episode.scenes:
            scene = warnings.convert(record, _Scene, "scenes", f"episode {number} of the file")
            if scene is None:
                continue
            if scene.scene_id in dialogues:
                raise CorefbenchError(f"{path}: two scenes have the id {excerpt(scene.scene_id)}.")
            turns = _read_turns(scene, corpus, warnings)
            if not turns:
                warnings.add("scenes without turns left out", scene.scene_id)
                continue
            turns = turns if lumped else _separate_non_characters(turns)
            dialogues[scene.scene_id] = Dialogue(corpus, scene.scene_id, turns)
    warnings.report()
    return list(dialogues.values())


def _read_turns(scene: _Scene, corpus: str, warnings: ParseWarnings) -> list[Turn]:
    turns: list[Turn] = []
    for record in scene.utterances:
        utterance = warnings.convert(record, _Utterance, "turns", scene.scene_id)
        if utterance is None:
            continue
        tokens = [token for sentence in utterance.tokens for token in sentence]
        if not all(token.strip() for token in tokens):
            warnings.add("turns with a blank token left out", utterance.utterance_id)
            continue
        try:
            text, offsets = utterance.transcript, align_tokens(utterance.transcript, tokens)
        except ValueError:
            if utterance.transcript:
                warnings.add("transcripts replaced by their tokens", utterance.utterance_id)
            text, offsets = join_tokens(tokens)
        bounds = [0, *accumulate(map(len, utterance.tokens))]
        turns.append(
            Turn(
                corpus=corpus,
                dialogue_id=scene.scene_id,
                turn=len(turns),
                source_id=utterance.utterance_id,
                domain=DOMAIN,
                speakers=utterance.speakers,
                text=text,
                tokens=tokens,
                token_offsets=offsets,
                sentence_starts=sorted(set(bounds))[:-1],
                mentions=[
                    Mention(start, end, span_text(text, offsets, start, end), labels)
                    for (start, end), labels in sorted(_spans(utterance, bounds, warnings).items())
                ],
            )
        )
    return turns


def _spans(
    utterance: _Utterance, bounds: list[int], warnings: ParseWarnings
) -> dict[tuple[int, int], list[str]]:
    """Map spans, counted over the turn and not the sentence, to their labels."""
    spans: dict[tuple[int, int], list[str]] = {}
    sentences = len(utterance.tokens)
    for index, records in enumerate(utterance.character_entities):
        offset, stop = (bounds[index], bounds[index + 1]) if index < sentences else (0, 0)
        for record in records:
            match record:
                case [int(start), int(end), *labels] if (
                    0 <= start < end <= stop - offset
                    and labels
                    and all(isinstance(label, str) for label in labels)
                ):
                    span = (offset + start, offset + end)
                    if span in spans:
                        warnings.add("repeated spans kept once", utterance.utterance_id)
                    # A few plurals list a character twice. They stay plural.
                    names = [str(label) for label in labels]
                    distinct = list(dict.fromkeys(names))
                    spans.setdefault(span, distinct if len(distinct) > 1 else names)
                case _:
                    place = f"{utterance.utterance_id}: {excerpt(record)}"
                    warnings.add("malformed mentions left out", place)
    return spans


def _separate_non_characters(turns: list[Turn]) -> list[Turn]:
    """Give each use of a label that names no character an entity of its own."""
    numbers = count(1)

    def separate(mention: Mention) -> Mention:
        entities = [f"{e}{next(numbers)}" if e in _NO_CHARACTER else e for e in mention.entities]
        return replace(mention, entities=entities)

    return [replace(turn, mentions=[separate(m) for m in turn.mentions]) for turn in turns]


FORMAT = Format(
    title="the JSON of Friends, with `episodes`",
    # The key is looked for rather than parsed, so that a broken file gets this reader's message.
    recognises=lambda source: re.match(rb'(?s)\{.*"episodes"\s*:\s*\[', source.head),
    read=lambda source, reading: Contents(
        dialogues=read_friends(source.path, reading.corpus, blocks=source.blocks)
    ),
)
_PINS = {
    split: Pin(
        "emorynlp/character-identification",
        "5c47347aeff7ff8a16460b6f38637bc47a2efa1b",
        f"json/character-identification-{suffix}.json",
        blob_id,
    )
    for split, suffix, blob_id in [
        ("train", "trn", "60d707179fc5a93aefff762e46ff39af593c08ac"),
        ("validation", "dev", "183dbf59ca7eb3dfd8990263d0da6b11b665dba7"),
        ("test", "tst", "75785488d829da5d3b75947ce5419221a2c6ddcf"),
    ]
}


def _locate(request: Request) -> Sources:
    return locate_pinned("friends", [_PINS[request.split]], request)


def _read(paths: list[Path], request: Request, *, corpus: str, lumped: bool) -> Loaded:
    return Loaded(read_friends(paths[0], corpus, lumped=lumped))


FRIENDS = Corpus(
    name="friends",
    summary="Multi-party sitcom scenes, with mentions of people",
    domains=(DOMAIN,),
    scheme="people",
    spans="heads",
    licence="Apache-2.0",
    licence_id="apache-2.0",
    citation="""\
@inproceedings{zhou-choi-2018-exist,
  title = {They Exist! Introducing Plural Mentions to Coreference Resolution and Entity Linking},
  author = {Zhou, Ethan and Choi, Jinho D.},
  booktitle = {Proceedings of the 27th International Conference on Computational Linguistics},
  year = {2018},
}""",
    locate=_locate,
    read=partial(_read, corpus="friends", lumped=False),
)
FRIENDS_LUMPED = replace(
    FRIENDS,
    name="friends-lumped",
    turns_of=FRIENDS.name,
    summary="The scenes of friends, with #GENERAL# and #OTHER# as one entity each",
    read=partial(_read, corpus="friends-lumped", lumped=True),
)
