"""The public conversations that `assistant-chats` labels: where they are, and how they are read.

Labels are offsets into the texts as these functions return them, so no text may change.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec

from corefbench.formats.source import read_bytes
from corefbench.loaders.download import Pin

_TRANSCRIBERS_NOTE = re.compile(r"\s*\{\w+\}")


class Message(NamedTuple):
    speaker: str
    text: str
    rewrite: str | None = None
    """The text as a person has rewritten it to stand alone."""


Chats: TypeAlias = dict[str, list[Message]]


def _json(path: Path) -> Any:
    return msgspec.json.decode(read_bytes(path))


def _json_lines(path: Path) -> list[Any]:
    return msgspec.json.Decoder().decode_lines(read_bytes(path))


def read_canard(path: Path) -> Chats:
    """A dialogue opens with the titles of its article and section. Its last answer is not given."""
    chats: Chats = {}
    for row in _json(path):
        title, section, *earlier = row["History"]
        chat = chats.setdefault(row["QuAC_dialog_id"], [Message("user", f"{title}: {section}")])
        chat += [Message("assistant", answer) for answer in earlier[-1:]]
        chat.append(Message("user", row["Question"], row["Rewrite"]))
    return chats


def read_cast(path: Path) -> Chats:
    """Only the topics of 2021 hold their rewrites and answers."""
    chats: Chats = {}
    for topic in _json(path):
        chat = chats[str(topic["number"])] = []
        for turn in topic["turn"]:
            rewrite = turn.get("manual_rewritten_utterance")
            chat.append(Message("user", turn["raw_utterance"], rewrite))
            chat += [Message("assistant", turn["passage"])] if "passage" in turn else []
    return chats


def read_gecor(path: Path) -> Chats:
    """Of a user's turn, the version with a pronoun is taken where there is one."""
    chats: Chats = {}
    for number, dialogue in enumerate(_json(path)):
        chat = chats[str(number)] = []
        for turn in dialogue["dial"]:
            user = turn["usr"]
            text = user["transcript_with_coreference"] or user["transcript"]
            chat.append(Message("user", text, user["transcript_complete"]))
            chat.append(Message("assistant", turn["sys"]["sent"]))
    return chats


def _read_mt_bench(path: Path) -> Chats:
    roles = {"user": "user", "bot": "assistant"}
    return {
        str(row["id"]): [
            Message(role, pair[key]) for pair in row["history"] for key, role in roles.items()
        ]
        for row in _json_lines(path)
    }


def _read_mt_rag(path: Path) -> Chats:
    return {
        row["conversation_id"]: [
            Message("user" if turn["speaker"] == "user" else "assistant", turn["text"])
            for turn in [*row["input"], *row["targets"]]
        ]
        for row in _json_lines(path)
    }


def _read_qmsum(path: Path) -> Chats:
    """A meeting is cut into parts of 40 turns."""
    turns = [
        Message(turn["speaker"], text)
        for turn in _json(path)["meeting_transcripts"]
        if (text := _TRANSCRIBERS_NOTE.sub("", turn["content"]).strip())
    ]
    meeting = path.name.partition(".")[0]
    return {f"{meeting}-{at}": turns[at : at + 40] for at in range(0, len(turns), 40)}


def _read_sgd(path: Path) -> Chats:
    return {
        dialogue["dialogue_id"]: [
            Message("user" if turn["speaker"] == "USER" else "assistant", turn["utterance"])
            for turn in dialogue["turns"]
        ]
        for dialogue in _json(path)
    }


class Source(NamedTuple):
    read: Callable[[Path], Chats]
    repository: str
    commit: str
    blob_ids: dict[str, str]
    """Of each file, by its path."""

    @property
    def pins(self) -> list[Pin]:
        return [Pin(self.repository, self.commit, *file) for file in self.blob_ids.items()]


SOURCES = {
    "canard": Source(
        read_canard,
        "aagohary/canard",
        "da8639cee97a50b3c62dc4d7e800c93675731186",
        {"data/release/dev.json": "c9ee4b6b2e5e6d78f657588d48d133b869ace8a4"},
    ),
    "cast": Source(
        read_cast,
        "daltonj/treccastweb",
        "28043791a9950b9662fefe9320c8c0735be89bf3",
        {
            "2019/data/evaluation/evaluation_topics_v1.0.json": (
                "475cf4bb17c47a5f9ff23adff4a3843f640efbd1"
            )
        },
    ),
    "gecor": Source(
        read_gecor,
        "terryqj0107/GECOR",
        "dc7d9d805b0c34240941e8d359eecc7b75bd7a9e",
        {
            "GECOR-model/data/CamRest676/CamRest676_annotated.json": (
                "2ff799529423738a79f563151c68f0493b70985b"
            )
        },
    ),
    "mt-bench": Source(
        _read_mt_bench,
        "mtbench101/mt-bench-101",
        "bc18b3e2c18c99164e11528f1a79c92083db5953",
        {"data/subjective/mtbench101.jsonl": "6dfffe83e2b64ffdbd1eec37c9170abcc9060683"},
    ),
    "mt-rag": Source(
        _read_mt_rag,
        "IBM/mt-rag-benchmark",
        "cc5b1d481b391181b89f7ced860308482e785463",
        {
            "mtragun-human/generation_tasks/reference.jsonl": (
                "1a11c239db1662ed77de437add5bc83403fbced0"
            )
        },
    ),
    "qmsum": Source(
        _read_qmsum,
        "Yale-LILY/QMSum",
        "83d7768c1f2b4dfeb091385d3dc7e239b8e5bb7e",
        {
            "data/ALL/train/Bed005.json": "c9efa9471c4defb48f707ca762035e6739e1abba",
            "data/ALL/train/Bmr013.json": "f89688a481b02249ca74d75971fc25515d6a3490",
            "data/ALL/train/Bro014.json": "896d5c67e3f3d42a8e9e36b29972388881e92f7e",
            "data/ALL/train/education_12.json": "943f610a0d9c690787abcc3003915d72e105bfc9",
        },
    ),
    "sgd": Source(
        _read_sgd,
        "google-research-datasets/dstc8-schema-guided-dialogue",
        "e852981ae34990f4358979625854259302feaa78",
        {
            "train/dialogues_062.json": "5382260b17864cb3520ec2e73c6759a9d093dc92",
            "train/dialogues_100.json": "5018919a4aa925a63edb3790b152c148c1effadc",
            "train/dialogues_112.json": "a9af6d19ad635974783e1e7af149e2048e13d574",
            "train/dialogues_124.json": "d13146f3cb35fe68cfe373576076cc41bc294ba5",
        },
    ),
}
