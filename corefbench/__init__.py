"""A benchmark toolkit for online coreference in dialogue.

Each name is imported on first use, so that scoring a file never waits for `datasets` or torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corefbench.baselines.systems import load_conversation, load_system
    from corefbench.conversation import Conversation, TextMention
    from corefbench.errors import CorefbenchError, CorefbenchWarning
    from corefbench.formats import export
    from corefbench.harness import CommandResolver, PrefixResolver, Run, run
    from corefbench.loaders import load_dialogues, load_gold
    from corefbench.metrics import Scores, score
    from corefbench.protocols import BatchResolver, OfflineResolver, Resolver
    from corefbench.schema import Dialogue, Gold, Mention, PredictedMention, Turn, Utterance
    from corefbench.scoring import Evaluation
    from corefbench.tasks import evaluate, get_task

__version__ = "0.1.0"

_MODULES = {
    "baselines.systems": ["load_conversation", "load_system"],
    "conversation": ["Conversation", "TextMention"],
    "errors": ["CorefbenchError", "CorefbenchWarning"],
    "formats": ["export"],
    "harness": ["CommandResolver", "PrefixResolver", "Run", "run"],
    "loaders": ["load_dataset", "load_dialogues", "load_gold", "prepare"],
    "metrics": ["Scores", "score"],
    "protocols": ["BatchResolver", "OfflineResolver", "Resolver"],
    "schema": ["Dialogue", "Gold", "Mention", "PredictedMention", "Turn", "Utterance"],
    "scoring": ["Evaluation"],
    "tasks": ["evaluate", "get_task"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"corefbench.{module}"), name)
    raise AttributeError(f"module 'corefbench' has no attribute {name!r}")
