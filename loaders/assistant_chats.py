"""Chats with assistants, model-labelled: public ones of seven sources, and model-written ones.

The files in data/ hold the labels of each domain. Only those of `written` hold its text too.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from corefbench.errors import CorefbenchError
from corefbench.formats.chats.raw_text import text_turn
from corefbench.formats.json_rows import convert_row, json_rows
from corefbench.loaders.assistant_sources import SOURCES, Chats, Message
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.locate import locate_pinned
from corefbench.schema import Dialogue, Mention, Turn, span_text, token_span

_NAME = "assistant-chats"
_WRITTEN = "written"


class Labels(Struct, frozen=True, omit_defaults=True):
    """One dialogue's row."""

    id: str
    split: str
    marks: list[list[tuple[int, int, str]]]
    """For each turn, ranges of characters with their entities, joined by `+`. A word that refers
    to nothing has none."""
    messages: list[tuple[str, str]] = []


def read_labels(path: Path) -> list[Labels]:
    return [convert_row(row, Labels) for _, row in json_rows(path)]


def labels_file(domain: str) -> Path:
    return Path(__file__).with_name("data") / f"{_NAME}-{domain}.jsonl"


def _locate(request: Request) -> Sources:
    pins = [pin for domain in request.domains if domain in SOURCES for pin in SOURCES[domain].pins]
    sources = locate_pinned(_NAME, pins, request)
    if sources.altered:
        raise CorefbenchError(
            f"{sources.altered[0]} is not the file that {_NAME} has labelled, so its offsets would "
            "be wrong. Move it away, and the pinned one is downloaded."
        )
    return Sources([*sources.paths, *map(labels_file, request.domains)])


def _read(paths: list[Path], request: Request) -> Loaded:
    files = iter(paths)
    dialogues = []
    for domain in request.domains:
        chats: Chats = {}
        for _ in SOURCES[domain].pins if domain in SOURCES else ():
            chats |= SOURCES[domain].read(next(files))
        for row in read_labels(labels_file(domain)):
            if row.split == request.split:
                messages = [Message(*message) for message in row.messages] or chats[row.id]
                name = f"{domain}-{row.id}"
                dialogues.append(
                    Dialogue(_NAME, name, [*labelled_turns(name, domain, messages, row)])
                )
    return Loaded(dialogues)


def labelled_turns(name: str, domain: str, messages: list[Message], row: Labels) -> Iterator[Turn]:
    for number, (message, marks) in enumerate(zip(messages, row.marks, strict=True)):
        turn = text_turn(_NAME, name, number, [message.speaker], message.text, domain)
        labels = {token_span(turn.token_offsets, a, b): label for a, b, label in marks if label}
        mentions = [
            Mention(*span, span_text(turn.text, turn.token_offsets, *span), label.split("+"))
            for span, label in sorted(labels.items())
        ]
        yield replace(turn, mentions=mentions)


ASSISTANT_CHATS = Corpus(
    name=_NAME,
    summary="Model-labelled chats with assistants: tasks, search, RAG, code and meetings",
    domains=(*SOURCES, _WRITTEN),
    licence="Labels Apache-2.0; texts Apache-2.0, MIT, CC BY 4.0 or CC BY-SA 4.0 by domain",
    licence_id="cc-by-sa-4.0",
    licence_note=(
        "All labels were made by a language model, which also wrote the domain `written` "
        "(Apache-2.0). The other texts are from CANARD (Elgohary et al., 2019; CC BY-SA 4.0), "
        "TREC CAsT 2019 (Dalton et al., 2020; MIT), GECOR (Quan et al., 2019; CC BY 4.0), "
        "MT-Bench-101 (Bai et al., 2024; Apache-2.0), MTRAG (IBM; Apache-2.0), QMSum (Zhong et "
        "al., 2021; MIT) and Schema-Guided Dialogue (Rastogi et al., 2020; CC BY-SA 4.0)."
    ),
    citation="",
    locate=_locate,
    read=_read,
    rankable=False,
    scheme="chat",
)
