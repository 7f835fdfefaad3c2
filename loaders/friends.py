"""Emory NLP's character identification corpus: scenes of the sitcom Friends."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from corefbench.formats.friends import DOMAIN, read_friends
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_pinned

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
