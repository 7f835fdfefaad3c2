"""MMC: scenes of two sitcoms in English, and their subtitles in Chinese and Farsi."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from corefbench.errors import CorefbenchError
from corefbench.formats import Document, dialogue_of
from corefbench.formats.conll.brackets import CLOSE, OPEN
from corefbench.formats.conll.cells import is_cell, parse_cell
from corefbench.formats.document import mention_table, pack_words
from corefbench.formats.parse_warnings import ParseWarnings
from corefbench.formats.source import read_text
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_pinned
from corefbench.schema import SPLITS

_REPOSITORY = "boyuanzheng010/mmc"
_COMMIT = "a7007d1d4556a3f4347a3d7b686f71d66bd1e2d9"
_SCENE = re.compile(r"^#begin document \((.+?)\).*?\n(.*?)^#end document", re.MULTILINE | re.DOTALL)
# Single spaces part the columns, though a speaker may hold spaces and a word may be one.
_ROW = re.compile(r"\S+ \d+ \d+ (.*?)(?: na){5} (.*?)(?: na){3} (\S+) *")
_NEVER_CLOSED = {("s09e09c03t", "english"), ("s09e04c04t", "farsi")}
"""Each of these scenes has one such bracket, which is known and so draws no warning."""


def _scene(name: str, text: str, warnings: ParseWarnings, *, has_known_fault: bool) -> Document:
    words: list[str] = []
    lengths, speakers = [], []
    entities: dict[str, int] = {}
    starts: defaultdict[str, list[int]] = defaultdict(list)
    mentions = []
    for turn in text.split("\n\n"):
        if not (rows := [*_rows(name, turn, warnings)]):
            continue
        lengths.append(len(rows))
        speakers.append([rows[0][1].replace("# ALL #", "#ALL#")])
        for word, _, cell in rows:
            for kind, entity, _ in parse_cell(cell):
                number = entities.setdefault(entity, len(entities))
                if kind != CLOSE:
                    starts[entity].append(len(words))
                if kind != OPEN and starts[entity]:
                    mentions.append((starts[entity].pop(), len(words) + 1, number))
                elif kind != OPEN:
                    warnings.add("brackets without a partner left out", name)
            words.append(word.strip() or "_")
    if not has_known_fault:
        warnings.add("brackets without a partner left out", name, sum(map(len, starts.values())))
    # As in any CoNLL file, a repeated span stays in the entity that appears first.
    distinct = {(start, end): entity for start, end, entity in sorted(mentions, reverse=True)}
    return Document(
        name=name,
        turn_lengths=lengths,
        words=pack_words(words),
        mentions=mention_table(sorted((*span, entity) for span, entity in distinct.items())),
        entity_names=[*entities],
        speakers=speakers,
    )


def _rows(scene: str, turn: str, warnings: ParseWarnings) -> Iterator[tuple[str, ...]]:
    for line in filter(str.strip, turn.split("\n")):
        if (row := _ROW.fullmatch(line)) and is_cell(row[3].encode()):
            yield row.groups()
        else:
            warnings.add("malformed rows left out", scene)


def _read(corpus: str, language: str, paths: list[Path], request: Request) -> Loaded:
    warnings, dialogues = ParseWarnings(corpus), []
    scenes = _SCENE.findall(whole := read_text(paths[0]))
    if len(scenes) != whole.count("#begin document"):
        raise CorefbenchError(f"{paths[0]} has a scene without `#end document`. Is it cut off?")
    for name, text in scenes:
        if (domain := "big-bang" if name.endswith("t") else "friends") in request.domains:
            scene = _scene(name, text, warnings, has_known_fault=(name, language) in _NEVER_CLOSED)
            dialogues.append(dialogue_of(scene, corpus, domain))
    warnings.report()
    return Loaded(dialogues)


def _corpus(name: str, code: str, language: str, folder: str, *blob_ids: str) -> Corpus:
    """`blob_ids` are those of the train, validation and test files."""

    def locate(request: Request) -> Sources:
        file = f"{request.split.replace('validation', 'dev')}.{language}.v4_gold_conll"
        path = f"data_creation/data/conll_format/{folder}/{file}"
        pin = Pin(_REPOSITORY, _COMMIT, path, blob_ids[SPLITS.index(request.split)])
        return locate_pinned("mmc", [pin], request)

    summary = "Scenes of The Big Bang Theory and Friends, marked for people and things"
    return Corpus(
        name=name,
        summary=summary if code == "en" else f"MMC in {language.title()}, with projected labels",
        domains=("big-bang", "friends"),
        language=code,
        rules={"convention": "conll"},
        licence="None stated",
        licence_id="unknown",
        licence_url=f"https://github.com/{_REPOSITORY}",
        may_publish=False,
        citation="""\
@article{zheng-etal-2023-multilingual,
  title = {Multilingual Coreference Resolution in Multiparty Dialogue},
  author = {Zheng, Boyuan and Xia, Patrick and Yarmohammadi, Mahsa and Van Durme, Benjamin},
  journal = {Transactions of the Association for Computational Linguistics},
  year = {2023},
}""",
        locate=locate,
        read=partial(_read, name, language),
    )


MMC = _corpus(
    "mmc",
    "en",
    "english",
    "mmc_en",
    "aab7a5032bdbb936ed2d550bd289a81b1eae0172",
    "605f1c94fe80995e395b9c594aa59640a51fd390",
    "1d8e0873b84bc565ed5df0fa55e419aee76b866a",
)
MMC_ZH = _corpus(
    "mmc-zh",
    "zh",
    "chinese",
    "mmc_zh_corrected",
    "0785f4015a3c5087ed061085877997fb4c00ee81",
    "89d5838322424b56e949f35fd1174815bdbbecf6",
    "cba1207b4d8495d68b1ffc126c3959b8613811bd",
)
MMC_FA = _corpus(
    "mmc-fa",
    "fa",
    "farsi",
    "mmc_fa_corrected",
    "aaa0eee7cca4666733e7c6098f23f947ed1139bc",
    "aaae052e724e1c325254e55204e332f7524ce6f8",
    "d367fc8ea185839dd276b17457a056a4b8d0c3f4",
)
