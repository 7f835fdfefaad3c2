"""The options of a training job, and the refusal of those that a recipe has no use for."""

from collections.abc import Collection

from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import Settings, override
from corefbench.errors import CorefbenchError, argument

_OPTIONAL = ("preset", "encoder", "epochs", "warm_start", "vectors", "subset", "resume")


def refuse_unused(job: TrainingJob, *, uses: Collection[str]) -> None:
    for name in _OPTIONAL:
        value = getattr(job, name)
        if value is not None and value is not False and name not in uses:
            raise CorefbenchError(f"{job.recipe} has no use for {argument(name)}. Leave it out.")


def job_settings(job: TrainingJob, defaults: Settings, *, uses: Collection[str] = ()) -> Settings:
    """Apply the job's settings, encoder and epochs. Refuse an option that is not in `uses`."""
    refuse_unused(job, uses=uses)
    named = {"encoder": job.encoder, "epochs": job.epochs}
    changes = {name: value for name, value in named.items() if value is not None}
    return override(defaults, {**changes, **job.settings})
