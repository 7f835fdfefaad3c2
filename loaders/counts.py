"""The size of a corpus."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from corefbench.schema import Dialogue


class CorpusCounts(Struct, frozen=True, kw_only=True):
    """The scored counts leave out plural mentions, then singletons. The others keep both."""

    dialogues: int
    turns: int
    tokens: int
    mentions: int
    plural_mentions: int
    entities: int
    scored_mentions: int
    scored_entities: int


def count_corpus(dialogues: Sequence[Dialogue]) -> CorpusCounts:
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    mentions = [(turn.dialogue_id, mention) for turn in turns for mention in turn.plain_mentions]
    sizes = Counter((name, m.entities[0]) for name, m in mentions if not m.is_plural)
    scored = [size for size in sizes.values() if size > 1]
    return CorpusCounts(
        dialogues=len(dialogues),
        turns=len(turns),
        tokens=sum(len(turn.tokens) for turn in turns),
        mentions=len(mentions),
        plural_mentions=len(mentions) - sizes.total(),
        entities=len({(name, entity) for name, m in mentions for entity in m.entities}),
        scored_mentions=sum(scored),
        scored_entities=len(scored),
    )
