"""fastcoref (Otmazgin, Cattan and Goldberg, 2022). It takes no speakers."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from corefbench.errors import CorefbenchError
from corefbench.schema import Span, Utterance
from corefbench.systems.options import Count, typed_options
from corefbench.systems.prefix import DocumentModel
from corefbench.systems.published.adapters import adapted


@typed_options
def fastcoref(
    *,
    model: str = "biu-nlp/f-coref",
    device: str = "",
    offline: bool = False,
    window: Count | None = None,
    candidates: str = "",
) -> object:
    """F-coref, a distilled whole-document resolver, made online by the prefix adapter."""
    load = partial(_load, model, device or None)
    language = "en" if model.startswith("biu-nlp/") else None
    return adapted(
        "fastcoref", load, offline=offline, window=window, candidates=candidates, language=language
    )


def _load(model: str, device: str | None) -> DocumentModel:
    # Importing it would set the root logger to INFO, unless that has a handler.
    root, placeholder = logging.getLogger(), logging.NullHandler()
    root.addHandler(placeholder)
    try:
        package = import_module("fastcoref")
    finally:
        root.removeHandler(placeholder)
    logging.getLogger("fastcoref").setLevel(logging.ERROR)
    import_module("datasets").disable_progress_bars()  # It would draw one at each turn.
    # The weights are a .bin file, for which transformers would ask the hub for a conversion.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    parts = package.modeling
    network = network_class(parts.FCorefModel)
    return partial(
        _clusters, parts.CorefModel(model, network, parts.LeftOversCollator, False, device, None)
    )


def network_class(original: Any) -> Any:
    """fastcoref 2.1.6 cannot build its network under transformers 5, nor notice absent weights."""

    class Network(original):  # type: ignore[misc]
        def init_weights(self) -> None:
            if vars(self).get("is_set_up"):
                super().init_weights()
            else:
                self.is_set_up = True
                self.post_init()  # Which calls this method again.

        @classmethod
        def from_pretrained(cls, name: str, **options: Any) -> Any:
            network, report = super().from_pretrained(name, **options)
            if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
                raise CorefbenchError(f"{name} is no F-coref model: it lacks {missing[0]}.")
            return network, report

    return Network


def _clusters(model: Any, turns: Sequence[Utterance]) -> list[list[Span]]:
    tokens = [token for turn in turns for token in turn.tokens]
    results = model.predict([tokens], is_split_into_words=True)
    if not results:
        raise CorefbenchError(
            f"fastcoref skips these {len(tokens):,} tokens: its model reads at most "
            f"{model.max_doc_len} word pieces. Run it online, with a smaller option window."
        )
    # A span on a special token is None.
    return [
        [span for span in cluster if span] for cluster in results[0].get_clusters(as_strings=False)
    ]
