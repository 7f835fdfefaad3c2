"""A benchmark toolkit for online coreference in dialogue.

The names in `__all__` are the public API. Each is imported on first use, so that scoring a file
never waits for `datasets` or torch.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "BatchResolver",
    "CommandResolver",
    "Comparison",
    "Conversation",
    "CorefbenchError",
    "CorefbenchWarning",
    "Dialogue",
    "Evaluation",
    "Gold",
    "Mention",
    "MissingDataError",
    "OfflineResolver",
    "PredictedMention",
    "PrefixResolver",
    "Resolver",
    "Run",
    "Scores",
    "TextMention",
    "Turn",
    "Utterance",
    "compare",
    "evaluate",
    "export",
    "get_task",
    "load_conversation",
    "load_dataset",
    "load_dialogues",
    "load_gold",
    "load_system",
    "prepare",
    "report",
    "run",
    "score",
]

_MODULES = {
    "baselines.systems": ["load_conversation", "load_system"],
    "comparison": ["Comparison", "compare"],
    "conversation": ["Conversation", "TextMention"],
    "errors": ["CorefbenchError", "CorefbenchWarning"],
    "formats": ["export"],
    "harness": ["CommandResolver", "PrefixResolver", "Run", "run"],
    "loaders": ["MissingDataError", "load_dataset", "load_dialogues", "load_gold", "prepare"],
    "metrics": ["Scores", "score"],
    "protocols": ["BatchResolver", "OfflineResolver", "Resolver"],
    "reporting": ["report"],
    "schema": ["Dialogue", "Gold", "Mention", "PredictedMention", "Turn", "Utterance"],
    "scoring": ["Evaluation"],
    "tasks": ["evaluate", "get_task"],
}

if TYPE_CHECKING:
    from corefbench.baselines.systems import load_conversation, load_system
    from corefbench.comparison import Comparison, compare
    from corefbench.conversation import Conversation, TextMention
    from corefbench.errors import CorefbenchError, CorefbenchWarning
    from corefbench.formats import export
    from corefbench.harness import CommandResolver, PrefixResolver, Run, run
    from corefbench.loaders import (
        MissingDataError,
        load_dataset,
        load_dialogues,
        load_gold,
        prepare,
    )
    from corefbench.metrics import Scores, score
    from corefbench.protocols import BatchResolver, OfflineResolver, Resolver
    from corefbench.reporting import report
    from corefbench.schema import Dialogue, Gold, Mention, PredictedMention, Turn, Utterance
    from corefbench.scoring import Evaluation
    from corefbench.tasks import evaluate, get_task
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"corefbench.{module}"), name)
        raise AttributeError(f"module 'corefbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
