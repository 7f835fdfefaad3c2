"""The options of a training job, for the recipes that fine-tune no encoder."""

from collections.abc import Collection

from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import Settings, override
from corefbench.errors import CorefbenchError


def job_settings(job: TrainingJob, defaults: Settings, *, uses: Collection[str] = ()) -> Settings:
    """Apply `--set`, `--encoder` and `--epochs`. Refuse a flag that is not in `uses`."""
    flags = {
        "--preset": job.preset,
        "--encoder": job.encoder,
        "--epochs": job.epochs,
        "--warm-start": job.warm_start,
        "--vectors": job.vectors,
        "--subset": job.subset,
        "--resume": job.resume or None,
    }
    for flag, value in flags.items():
        if value is not None and flag not in uses:
            raise CorefbenchError(f"{job.recipe} has no use for {flag}. Leave it out.")
    named = {"encoder": job.encoder, "epochs": job.epochs}
    changes = {name: value for name, value in named.items() if value is not None}
    return override(defaults, {**changes, **job.settings})
