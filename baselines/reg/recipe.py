"""Training and loading `reg` and `reg-plus`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import lightgbm
import msgspec
from msgspec import Struct

from corefbench.baselines.model_folder import read_manifest, read_settings, saving_model
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.reg.model import DEFAULTS, Items, RegClassifier, fit
from corefbench.baselines.settings import Probability, choose_settings, override
from corefbench.baselines.thresholds import Curve
from corefbench.errors import CorefbenchError, counted, warn
from corefbench.formats.fingerprints import fingerprint
from corefbench.formats.json_rows import read_json
from corefbench.formats.output import write_chunks
from corefbench.formats.source import read_bytes
from corefbench.schema import Dialogue

TREES = "model.txt"
WORDS = "words.json"
PLOT = "precision-recall.svg"


class Options(Struct, frozen=True, kw_only=True):
    """What training chooses and `--option` can change."""

    threshold: Probability


def train(job: TrainingJob) -> None:
    settings = choose_settings(job, {job.recipe: DEFAULTS[job.recipe]}, uses=())
    items = _items(job.recipe, job.train, "training")
    validation = _items(job.recipe, job.validation.dialogues, "validation")
    model, curve = fit(settings, items, validation, job.seed)
    chosen, importances = curve.at(model.threshold), model.importances()
    if not any(importances.values()):
        warn(
            f"{counted(len(items.pronoun), 'item')} gave the trees nothing to split on, so the "
            "model always gives one answer. Add data, or lower the setting min_leaf_items."
        )
    trees = model.booster.model_to_string().encode()
    title = f"{job.recipe} on {counted(len(validation.pronoun), 'validation item')}"
    saved = msgspec.to_builtins(settings)
    saved |= {"threshold": model.threshold, "checksum": _checksum(trees, model.words)}
    with saving_model(job, saved, {"validation": chosen, "importances": importances}):
        write_chunks(job.output / TREES, [trees])
        write_chunks(job.output / WORDS, [msgspec.json.encode(model.words)])
        write_chunks(job.output / PLOT, [_plot(curve, chosen, title).encode()])
    scores = ", ".join(f"{name} {value:.3f}" for name, value in chosen.items())
    shares = [f"{share:7.1%}  {name}" for name, share in importances.items()]
    print(f"{title}: {scores}", "Feature importances:", *shares, sep="\n", file=sys.stderr)


def load(folder: Path, options: Mapping[str, str]) -> RegClassifier:
    threshold = override(read_settings(folder, Options), options).threshold
    trees, words = read_bytes(folder / TREES), read_json(folder / WORDS, list[str])
    # LightGBM ends the whole process on some kinds of damage, so it must never see any.
    if _checksum(trees, words) != read_manifest(folder).settings.get("checksum"):
        raise CorefbenchError(
            f"{folder / TREES} or {WORDS} is damaged or of another model. Train it again."
        )
    return RegClassifier(lightgbm.Booster(model_str=trees.decode()), words, threshold)


def _checksum(trees: bytes, words: Sequence[str]) -> str:
    return fingerprint([trees.strip(), msgspec.json.encode(words)])


def _items(recipe: str, dialogues: Sequence[Dialogue], split: str) -> Items:
    items = Items.of(dialogues)
    if items.pronoun.all() or not items.pronoun.any():
        raise CorefbenchError(
            f"the {split} data has {counted(len(items.pronoun), 'item')}, and {recipe} needs both "
            "pronouns and names. Items are later mentions with the entity type `person`."
        )
    return items


def _plot(curve: Curve, chosen: Mapping[str, float], title: str) -> str:
    loader = jinja2.PackageLoader("corefbench.baselines.reg")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template(f"{PLOT}.jinja")
    points = zip(curve.recall.tolist(), curve.precision.tolist(), strict=True)
    return template.render(title=title, points=points, chosen=chosen) + "\n"
