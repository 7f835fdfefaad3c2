"""Choosing a model's settings and options: a preset or a record, with `KEY=VALUE` changes."""

from collections.abc import Collection, Mapping
from typing import Annotated, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import TrainingJob
from corefbench.errors import CorefbenchError, argument

Count: TypeAlias = Annotated[int, Meta(ge=1)]
NonNegative: TypeAlias = Annotated[int, Meta(ge=0)]
Probability: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Share: TypeAlias = Annotated[float, Meta(ge=0, lt=1)]
Weight: TypeAlias = Annotated[float, Meta(ge=0, le=1000)]
Settings = TypeVar("Settings", bound=msgspec.Struct)

_FINE_TUNING = ("preset", "encoder", "epochs", "warm_start", "resume")


def choose_settings(
    job: TrainingJob, presets: Mapping[str, Settings], *, uses: Collection[str] = _FINE_TUNING
) -> Settings:
    """Apply a job's options to the preset that it names, by default the first.

    An option that is not in `uses` is refused.
    """
    for name in (*_FINE_TUNING, "vectors", "subset"):
        value = getattr(job, name)
        if value is not None and value is not False and name not in uses:
            raise CorefbenchError(f"{job.recipe} has no use for {argument(name)}. Leave it out.")
    preset = job.preset or next(iter(presets))
    if preset not in presets:
        raise CorefbenchError(
            f"{job.recipe} has no preset {preset!r}. Choose from {', '.join(presets)}."
        )
    flags = {"encoder": job.encoder, "epochs": job.epochs}
    changes = {key: value for key, value in flags.items() if value is not None} | {**job.settings}
    if job.warm_start is not None:
        inherited = read_manifest(job.warm_start).settings.get("encoder")
        if inherited is None:
            raise CorefbenchError(
                f"{job.warm_start} has no encoder for {job.recipe} to start from."
            )
        if changes.setdefault("encoder", inherited) != inherited:
            raise CorefbenchError(
                f"{job.warm_start} brings its own encoder, {inherited}. "
                f"Leave out {argument('encoder')}."
            )
    return override(presets[preset], changes)


def override(settings: Settings, changes: Mapping[str, object]) -> Settings:
    """Return `settings` with `changes`, whose values may be text, checked against its types.

    The text of a mapping is JSON.
    """
    values = msgspec.to_builtins(settings)
    for key, change in changes.items():
        if key not in values:
            raise CorefbenchError(
                f"unknown setting {key!r}. The settings are: {', '.join(values)}."
            )
        is_json = isinstance(change, str) and isinstance(values[key], dict)
        try:
            values[key] = msgspec.json.decode(str(change)) if is_json else change
        except msgspec.DecodeError as error:
            raise CorefbenchError(f"bad setting: {key} takes JSON, not {change!r}.") from error
    try:
        return msgspec.convert(values, type(settings), strict=False)
    except msgspec.ValidationError as error:
        raise CorefbenchError(f"bad setting: {error}") from error
