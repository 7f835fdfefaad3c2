"""The dataset card: it tells `datasets` which files make each config, and people what they hold."""

from collections.abc import Sequence

from msgspec import Struct

from corefbench.loaders.corpus import Corpus
from corefbench.loaders.counts import count_corpus
from corefbench.loaders.tables import dataset_split
from corefbench.schema import Gold

MARK = "<!-- Written by `corefbench prepare`. -->"

_COLUMNS = """\
A row is a turn: `corpus`, `dialogue_id`, `turn`, `source_id`, `domain`, `speakers`, `text`,
`tokens`, `token_offsets`, `sentence_starts` and `mentions`. A mention covers the tokens
`[start, end)` of its turn and has `text`, `entities` (local to the dialogue; several for a plural),
`entity_types` and `reference_types`. The other fields hold the heads, gaps and empty nodes of
CoNLL-U and CoNLL-UA. In a config that ends in `-dialogues`, a row is a dialogue with its
`turns`."""

_TASK = """\
Resolving coreference turn by turn, as a dialogue arrives, is the setting of:

```bibtex
@inproceedings{xu-choi-2022-online,
  title = {Online Coreference Resolution for Dialogue Processing: Improving Mention-Linking on
    Real-Time Conversations},
  author = {Xu, Liyan and Choi, Jinho D.},
  booktitle = {Proceedings of the Joint Conference on Lexical and Computational Semantics},
  year = {2022},
}
```"""


class Section(Struct, frozen=True):
    """One corpus of a prepared folder. `entry` is None for a user's file."""

    name: str
    entry: Corpus | None
    golds: list[Gold]


def render_card(sections: Sequence[Section], configs: dict[str, dict[str, str]]) -> str:
    """Return README.md. `configs` gives each config's file for each split."""
    from huggingface_hub import DatasetCardData

    others = [s.entry for s in sections if s.entry and s.entry.licence_id == "other"]
    metadata = DatasetCardData(
        license=sorted({s.entry.licence_id if s.entry else "unknown" for s in sections}),
        # The Hub takes one name and one link. Each section has its own.
        license_name="-and-".join(entry.name for entry in others) + "-terms" if others else None,
        license_link=others[0].licence_url or None if others else None,
        language=sorted({s.entry.language for s in sections if s.entry}) or None,
        tags=["coreference-resolution"],
        configs=[
            {
                "config_name": config,
                **({} if position else {"default": True}),
                "data_files": [{"split": split, "path": path} for split, path in files.items()],
            }
            for position, (config, files) in enumerate(configs.items())
        ],
    )
    lines = ["---", metadata.to_yaml(), "---", MARK, "", "# Coreference in dialogue", "", _COLUMNS]
    for section in sections:
        lines += ["", *_describe(section)]
    lines += ["", "## The task", "", _TASK]
    return "\n".join(lines) + "\n"


def _describe(section: Section) -> list[str]:
    lines = [
        f"## `{section.name}`",
        "",
        "| Split | Dialogues | Turns | Tokens | Mentions | Differs from the whole corpus |",
        "|---|--:|--:|--:|--:|---|",
    ]
    for gold in section.golds:
        size = count_corpus(gold.dialogues)
        numbers = [f"{n:,}" for n in (size.dialogues, size.turns, size.tokens, size.mentions)]
        # A user's domain names are free text, which a card must not render.
        domains = ", ".join(gold.domains) if section.entry else "some domains"
        notes = filter(None, [f"only {domains}" if gold.domains else "", gold.variant])
        lines.append(f"| {' | '.join([dataset_split(gold), *numbers, '; '.join(notes) or 'no'])} |")
    if entry := section.entry:
        lines += ["", f"{entry.summary}.", "", f"Licence: {entry.licence}."]
        lines += filter(
            None, [entry.licence_note, entry.licence_url and f"See <{entry.licence_url}>."]
        )
        if entry.licensed:
            lines.append("**That licence does not let you publish these files.**")
        elif not entry.may_publish:
            lines.append("**No licence lets you publish these files.**")
        if entry.citation:
            lines += ["", "```bibtex", entry.citation, "```"]
    return lines
