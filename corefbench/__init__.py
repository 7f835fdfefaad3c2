"""A benchmark toolkit for online coreference in dialogue.

The names in `__all__` are the public API. Each is imported on first use, so that scoring a file
never waits for `datasets` or torch.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "BatchResolver",
    "Benchmark",
    "CommandResolver",
    "Comparison",
    "Conversation",
    "CorefbenchError",
    "CorefbenchWarning",
    "CorpusSpec",
    "Dialogue",
    "Evaluation",
    "Gold",
    "Mention",
    "MissingDataError",
    "OfflineResolver",
    "PredictedMention",
    "PrefixResolver",
    "ResolvedTurn",
    "Resolver",
    "Run",
    "Scorer",
    "Scores",
    "Summary",
    "TextMention",
    "Turn",
    "Utterance",
    "benchmark",
    "compare",
    "corpus_stats",
    "evaluate",
    "export",
    "export_predictions",
    "get_task",
    "list_corpora",
    "list_systems",
    "load_conversation",
    "load_dataset",
    "load_dialogues",
    "load_gold",
    "load_system",
    "prepare",
    "report",
    "resolve",
    "run",
    "score",
    "train",
]

_MODULES = {
    "baselines.recipes": ["train"],
    "errors": ["CorefbenchError", "CorefbenchWarning"],
    "formats": ["export"],
    "harness": ["Run", "run"],
    "harness.resolving": ["resolve"],
    "loaders": ["MissingDataError", "load_dataset", "load_dialogues", "load_gold", "prepare"],
    "loaders.inventory": ["corpus_stats", "list_corpora"],
    "metrics": ["Scorer", "Scores", "score"],
    "comparison.benchmark": ["benchmark"],
    "comparison.benchmark_table": ["Benchmark"],
    "comparison.result": ["Comparison"],
    "reports.error_report": ["report"],
    "comparison.significance": ["compare"],
    "comparison.summary": ["Summary"],
    "schema": ["Dialogue", "Gold", "Mention", "PredictedMention", "Turn", "Utterance"],
    "systems.command": ["CommandResolver"],
    "conversation.live": ["Conversation", "load_conversation"],
    "conversation.discourse": ["ResolvedTurn", "TextMention"],
    "systems.inventory": ["list_systems"],
    "systems.loading": ["load_system"],
    "systems.prefix": ["PrefixResolver"],
    "systems.protocols": ["BatchResolver", "OfflineResolver", "Resolver"],
    "tasks": ["evaluate", "get_task"],
    "tasks.coref.export": ["export_predictions"],
    "tasks.evaluation": ["Evaluation"],
    "tasks.gold": ["CorpusSpec"],
}

if TYPE_CHECKING:
    from corefbench.baselines.recipes import train
    from corefbench.comparison.benchmark import benchmark
    from corefbench.comparison.benchmark_table import Benchmark
    from corefbench.comparison.result import Comparison
    from corefbench.comparison.significance import compare
    from corefbench.comparison.summary import Summary
    from corefbench.conversation.discourse import ResolvedTurn, TextMention
    from corefbench.conversation.live import Conversation, load_conversation
    from corefbench.errors import CorefbenchError, CorefbenchWarning
    from corefbench.formats import export
    from corefbench.harness import Run, run
    from corefbench.harness.resolving import resolve
    from corefbench.loaders import (
        MissingDataError,
        load_dataset,
        load_dialogues,
        load_gold,
        prepare,
    )
    from corefbench.loaders.inventory import corpus_stats, list_corpora
    from corefbench.metrics import Scorer, Scores, score
    from corefbench.reports.error_report import report
    from corefbench.schema import Dialogue, Gold, Mention, PredictedMention, Turn, Utterance
    from corefbench.systems.command import CommandResolver
    from corefbench.systems.inventory import list_systems
    from corefbench.systems.loading import load_system
    from corefbench.systems.prefix import PrefixResolver
    from corefbench.systems.protocols import BatchResolver, OfflineResolver, Resolver
    from corefbench.tasks import evaluate, get_task
    from corefbench.tasks.coref.export import export_predictions
    from corefbench.tasks.evaluation import Evaluation
    from corefbench.tasks.gold import CorpusSpec
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"corefbench.{module}"), name)
        raise AttributeError(f"module 'corefbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
