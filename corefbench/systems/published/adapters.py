"""Runs a whole-document model turn by turn, or once on each whole dialogue."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import cast

from corefbench.errors import CorefbenchError
from corefbench.schema import PredictedMention, Span, Utterance
from corefbench.systems.faults import describe
from corefbench.systems.loading import load_system
from corefbench.systems.prefix import DocumentModel, PrefixResolver, checked_clusters
from corefbench.systems.protocols import Resolver
from corefbench.systems.spec import Reloadable

WINDOW = 1000
CANDIDATES = "rules"


class WholeDialogueResolver(Reloadable):
    """Offline. A span that runs over the end of its turn is left out."""

    def __init__(self, model: DocumentModel) -> None:
        self.model = model

    def resolve_dialogue(self, turns: Sequence[Utterance]) -> list[list[PredictedMention]]:
        starts = [0, *accumulate(len(turn.tokens) for turn in turns)]
        entity_of: dict[Span, int] = {}
        for entity, cluster in enumerate(checked_clusters(self.model, turns)):
            for span in cluster:
                entity_of.setdefault(span, entity)
        answers: list[list[PredictedMention]] = [[] for _ in turns]
        for (start, end), entity in sorted(entity_of.items()):
            turn = bisect_right(starts, start) - 1
            if end <= starts[turn + 1]:
                offset = starts[turn]
                answers[turn].append(PredictedMention(start - offset, end - offset, entity))
        return answers


def adapted(
    name: str,
    load: Callable[[], DocumentModel],
    *,
    offline: bool,
    window: int | None,
    candidates: str,
    language: str | None = None,
) -> PrefixResolver | WholeDialogueResolver:
    """Check the options that all published resolvers take, and only then load the weights."""
    if offline:
        if window is not None or candidates:
            raise CorefbenchError("offline=true takes no window and no candidates.")
        resolver: PrefixResolver | WholeDialogueResolver = WholeDialogueResolver(
            _loaded(name, load)
        )
    else:
        size = WINDOW if window is None else window
        finder = None if candidates.lower() == "none" else load_system(candidates or CANDIDATES)
        resolver = PrefixResolver(
            _loaded(name, load), window=size or None, candidates=cast(Resolver | None, finder)
        )
    vars(resolver)["language"] = language
    return resolver


def _loaded(name: str, load: Callable[[], DocumentModel]) -> DocumentModel:
    try:
        model = load()
    except CorefbenchError:
        raise
    except Exception as error:
        raise CorefbenchError(
            f"{name} cannot load its model. Check the option model, and the network if it is to be "
            f"downloaded. {describe(error)}"
        ) from error
    lock = threading.Lock()  # Forks share the model, whose tokenizer serves one thread at a time.

    def guarded(turns: Sequence[Utterance]) -> list[list[Sequence[int]]]:
        if not any(turn.tokens for turn in turns):
            return []
        with lock:
            return [list(cluster) for cluster in model(turns)]

    return guarded
