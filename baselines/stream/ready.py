"""The built-in system `stream`: a model that ships with the package and needs no training."""

from corefbench.systems.protocols import Resolver


def load(
    *,
    size: str | None = None,
    scheme: str | None = None,
    spans: str | None = None,
    encoder: str | None = None,
    mention_threshold: str | None = None,
    new_entity_bias: str | None = None,
    plural_pronouns: str | None = None,
    packed: str | None = None,
    device: str | None = None,
    runtime: str | None = None,
) -> Resolver:
    """A neural model for English chats, ready to use."""
    asked = {name: value for name, value in locals().items() if value is not None}
    # Imported here, so that listing the systems and their options loads no runtime.
    from corefbench.baselines.stream.ready_model import ready_resolver

    return ready_resolver(asked.pop("size", None), asked.pop("encoder", None), asked)
