"""The training loop, for any model that can turn a batch into a loss."""

import math
import random
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Generic, TypeVar

import msgspec
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from corefbench.baselines.model_folder import saving_model
from corefbench.baselines.recipes import TrainingJob, checkpoint_path
from corefbench.baselines.training import checkpoints
from corefbench.baselines.training.cpu_arithmetic import (
    bf16_linears,
    flushing_denormals,
    has_cpu_bf16,
)
from corefbench.baselines.training.encoders import Encoder
from corefbench.baselines.training.processes import start_accelerator
from corefbench.baselines.training.progress import TrainingProgress
from corefbench.baselines.training.settings import TrainerSettings
from corefbench.baselines.training.weights import Weights, warm_start, write_weights
from corefbench.errors import CorefbenchError, argument
from corefbench.formats.fingerprints import data_fingerprint
from corefbench.harness import runner
from corefbench.schema import Gold
from corefbench.systems.protocols import BatchResolver, Resolver

Batch = TypeVar("Batch")
_VALIDATION_LANES = 16
_SPEED_SETTINGS = ("checkpoint_minutes", "cache_megabytes")
"""They change no weight, so a run may be resumed with others."""


def fit(
    job: TrainingJob,
    settings: TrainerSettings,
    encoder: Encoder,
    model: nn.Module,
    *,
    batches: Callable[[random.Random], Sequence[Batch]],
    resolver: Callable[[], Resolver],
    is_trained: bool = False,
) -> None:
    """Train `model`, and save its best epoch in `job.output`.

    `model(batch)` returns the batch's loss and moves its own inputs to its device. It contains
    `encoder.network`; the rest of it is the head. `batches(rng)` lists one epoch in order, and
    `resolver()` wraps the model for validation. A model that `is_trained` already is validated
    first, as epoch 0, and so is saved unchanged if every epoch makes it worse.

    Chance may come only from that `rng` and from torch. They are seeded for each epoch and each
    batch, so that neither resuming nor the number of processes changes what is drawn.
    """
    if job.warm_start is not None and not is_trained:
        warm_start(model, encoder.network, job.warm_start)
    trainer: Trainer[Batch] = Trainer(job, settings, encoder, model)
    if job.resume:
        trainer.resume()
    history = trainer.position.history
    if is_trained and not history:
        history.append(EpochRecord(0, 0.0, 0.0))
        trainer.validate(resolver, history[0])
    while trainer.position.epoch < settings.epochs:
        trainer.train_epoch(batches(random.Random(f"{job.seed} {trainer.position.epoch}")))
        trainer.end_epoch(resolver)
    trainer.save()
    if is_trained and trainer.accelerator.is_main_process:
        before, after = (r.validation_conll_f1 or 0 for r in (history[0], trainer.position.best()))
        kept = (
            ""
            if trainer.position.best().epoch
            else " No epoch helped, so the weights are as before."
        )
        print(f"Validation CoNLL F1: {100 * before:.1f} before, {100 * after:.1f} after.{kept}")


class EpochRecord(msgspec.Struct, omit_defaults=True):
    epoch: int
    loss: float
    train_cpu_seconds: float
    validation_conll_f1: float | None = None
    validation_mention_recall: float | None = None


class Position(msgspec.Struct):
    """How far a run is. `step`, `loss_sum` and `train_cpu_seconds` are of the current epoch."""

    epoch: int = 0
    step: int = 0
    all_steps: int = 0
    loss_sum: float = 0.0
    train_cpu_seconds: float = 0.0
    seconds: float = 0.0
    history: list[EpochRecord] = []

    def best(self) -> EpochRecord:
        """Return the validated epoch with the highest score; of equals, the latest."""
        validated = [record for record in self.history if record.validation_conll_f1 is not None]
        return max(validated, key=lambda record: (record.validation_conll_f1, record.epoch))


class _Loss(nn.Module):
    """Keeps a batch with nothing to learn in the graph, since the other processes wait for it."""

    def __init__(self, model: nn.Module, *, cpu_bf16: bool) -> None:
        super().__init__()
        self.model = model
        self.cpu_bf16 = cpu_bf16
        self.anchor = nn.Parameter(torch.zeros(()))

    def forward(self, batch: Callable[[], object]) -> Tensor:
        with bf16_linears(self.model) if self.cpu_bf16 else nullcontext():
            # The batch comes wrapped, or DistributedDataParallel would take it apart.
            loss: Tensor = self.model(batch())
        return loss + 0 * self.anchor


class MovingAverage(AveragedModel):
    """An exponential moving average of the trained parameters. A decay of 0 turns it off."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        def blend(averages: Any, latest: Any, steps: Tensor | int) -> None:
            # A lower decay at first, or the random start would linger in the average.
            early = (1 + int(steps)) / (10 + int(steps))
            get_ema_multi_avg_fn(min(decay, early))(averages, latest, steps)

        trained = nn.ParameterList(p for p in model.parameters() if p.requires_grad and decay)
        super().__init__(trained, multi_avg_fn=blend)
        self._trained = list(trained)
        self.update()

    def update(self) -> None:
        if self._trained:
            self.update_parameters(nn.ParameterList(self._trained))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Lend the average to the model."""
        held = [parameter.data for parameter in self._trained]
        for parameter, average in zip(self._trained, self.parameters(), strict=True):
            parameter.data = average.data
        try:
            yield
        finally:
            for parameter, data in zip(self._trained, held, strict=True):
                parameter.data = data


class Trainer(Generic[Batch]):
    def __init__(
        self, job: TrainingJob, settings: TrainerSettings, encoder: Encoder, model: nn.Module
    ) -> None:
        self.job, self.settings, self.encoder, self.model = job, settings, encoder, model
        self.accelerator = start_accelerator(mixed_precision=settings.mixed_precision)
        # Fused AdamW wants its parameters on their device already.
        model.to(self.accelerator.device)
        groups = _parameter_groups(model, encoder, settings)
        optimizer = torch.optim.AdamW(groups, eps=settings.adam_epsilon, fused=True)
        on_cpu = self.accelerator.device.type == "cpu"
        loss = _Loss(model, cpu_bf16=settings.mixed_precision and on_cpu and has_cpu_bf16())
        self.loss, self.optimizer = self.accelerator.prepare(loss, optimizer)
        self.average = MovingAverage(model, settings.ema_decay)
        self.validation = _spaced_sample(job.validation, settings.validation_dialogues)
        processes = self.accelerator.num_processes
        self.step_size = math.ceil(settings.batches_per_step / processes) * processes
        self.identity = msgspec.to_builtins(settings) | {
            "recipe": job.recipe,
            "seed": job.seed,
            "training data": data_fingerprint(job.train),
            "validation data": data_fingerprint(self.validation.dialogues),
            "batches_per_step": self.step_size,
        }
        for key in _SPEED_SETTINGS:
            self.identity.pop(key, None)
        self.position = Position()
        self.best_weights: Weights = {}
        self.progress: TrainingProgress | None = None
        self.last_checkpoint = time.monotonic()

    def train_epoch(self, batches: Sequence[Batch]) -> None:
        if not batches:
            raise CorefbenchError("the training data has no tokens to learn from.")
        at, epochs = self.position, self.settings.epochs
        steps = math.ceil(len(batches) / self.step_size)
        self.progress = self.progress or TrainingProgress(
            (at.epoch + at.step / steps) / epochs, enabled=self.accelerator.is_main_process
        )
        self.loss.train()
        with self.progress.bar:
            while at.step < steps:
                started = time.process_time()
                self._set_learning_rates((at.epoch + (at.step + 0.5) / steps) / epochs)
                at.loss_sum += self.step(batches)
                at.step += 1
                at.all_steps += 1
                self.average.update()
                at.train_cpu_seconds += time.process_time() - started
                self.progress.advance(
                    f"epoch {at.epoch + 1}/{epochs}: step {at.step}/{steps}, "
                    f"loss {at.loss_sum / at.step:.3f}",
                    (at.epoch + at.step / steps) / epochs,
                )
                if time.monotonic() - self.last_checkpoint >= 60 * self.settings.checkpoint_minutes:
                    self._checkpoint()

    @flushing_denormals()
    def step(self, batches: Sequence[Batch]) -> float:
        """Update the weights once, and return the mean loss of the batches behind the update."""
        accelerator, at = self.accelerator, self.position
        first = at.step * self.step_size
        count = min(self.step_size, len(batches) - first)
        processes = accelerator.num_processes
        own = range(accelerator.process_index, math.ceil(count / processes) * processes, processes)
        total = torch.zeros((), device=accelerator.device)
        for offset in own:
            index = first + offset % count
            torch.manual_seed(random.Random(f"{self.job.seed} {at.epoch} {index}").getrandbits(63))
            # Gradients are averaged over processes. One that has run out of batches still has to
            # take part, so it repeats a batch with no weight.
            weight = processes / count if offset < count else 0.0
            with nullcontext() if offset == own[-1] else accelerator.no_sync(self.loss):
                loss = self.loss(lambda index=index: batches[index]) * weight
                accelerator.backward(loss)
            total += loss.detach()
        mean = float(accelerator.reduce(total, "sum") / processes)
        if not math.isfinite(mean):
            raise CorefbenchError(
                f"the loss became {mean} in epoch {at.epoch + 1}. Lower encoder_lr and head_lr, "
                f"or try {argument('settings', {'mixed_precision': 'false'})}."
            )
        self._clip_gradients()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return mean

    def _clip_gradients(self) -> None:
        self.accelerator.unscale_gradients()
        parts = [list(self.model.parameters())]
        if self.settings.separate_head:
            pretrained = list(self.encoder.network.parameters())
            ids = set(map(id, pretrained))
            parts = [pretrained, [p for p in parts[0] if id(p) not in ids]]
        for parameters in parts:
            nn.utils.clip_grad_norm_(parameters, self.settings.max_grad_norm)

    def _set_learning_rates(self, done: float) -> None:
        for group in self.optimizer.param_groups:
            warmup = group["warmup"]
            factor = done / warmup if done < warmup else (1 - done) / (1 - warmup)
            group["lr"] = group["peak_lr"] * factor

    def end_epoch(self, resolver: Callable[[], Resolver]) -> None:
        at, epochs = self.position, self.settings.epochs
        record = EpochRecord(at.epoch + 1, at.loss_sum / at.step, round(at.train_cpu_seconds, 1))
        at.history.append(record)
        status = f"epoch {record.epoch}/{epochs}: loss {record.loss:.3f}"
        if (epochs - record.epoch) % self.settings.validate_every == 0:
            status += self.validate(resolver, record)
        at.epoch, at.step, at.loss_sum, at.train_cpu_seconds = record.epoch, 0, 0.0, 0.0
        if self.progress:
            self.progress.log(status, at.epoch / epochs)
        self._checkpoint()

    def validate(self, resolver: Callable[[], Resolver], record: EpochRecord) -> str:
        self.model.eval()
        with self.average.applied(), torch.no_grad(), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "(the predictions have|left out the gold.s) .* plural"
            )
            system = resolver()
            lanes = _VALIDATION_LANES if isinstance(system, BatchResolver) else 1
            run = runner.run(system, self.validation, name=self.job.recipe, batch_size=lanes)
            assert run.evaluation is not None, "the validation dialogues have mentions"
            scores = run.evaluation.scores
            record.validation_conll_f1 = float(scores.headline)
            record.validation_mention_recall = float(scores.metrics["mentions"].recall)
            if self.position.best() is record and self.accelerator.is_main_process:
                weights = self.model.state_dict().items()
                self.best_weights = {n: w.to("cpu", copy=True).contiguous() for n, w in weights}
        return (
            f", validation CoNLL F1 {100 * record.validation_conll_f1:.1f}"
            f", mention recall {100 * record.validation_mention_recall:.1f}"
        )

    def _checkpoint(self) -> None:
        now = time.monotonic()
        self.position.seconds += now - self.last_checkpoint
        self.last_checkpoint = now
        if not self.accelerator.is_main_process:
            return
        # Whoever tries to run the empty folder is told how to finish it.
        self.job.output.mkdir(parents=True, exist_ok=True)
        scaler = self.accelerator.scaler
        state = {
            "position": msgspec.to_builtins(self.position),
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
            "average": self.average.state_dict(),
            "best": self.best_weights,
        }
        checkpoints.write_checkpoint(checkpoint_path(self.job.output), self.identity, state)

    def resume(self) -> None:
        """Go on from the checkpoint. A run that was killed before its first one starts afresh."""
        path = checkpoint_path(self.job.output)
        if path.exists():
            state = checkpoints.read_checkpoint(path, self.identity)
            self.position = msgspec.convert(state["position"], Position)
            self.model.load_state_dict(state["model"])
            self.optimizer.load_state_dict(state["optimizer"])
            if self.accelerator.scaler and state["scaler"]:
                self.accelerator.scaler.load_state_dict(state["scaler"])
            self.average.load_state_dict(state["average"])
            self.best_weights = state["best"]
        steps = torch.tensor([self.position.all_steps], device=self.accelerator.device)
        if len(self.accelerator.gather(steps).unique()) > 1:
            raise CorefbenchError(f"the machines do not see the same {path}. Copy it to each.")

    def save(self) -> None:
        if self.accelerator.is_main_process:
            with saving_model(self.job, msgspec.to_builtins(self.settings), self._summary()):
                write_weights(self.job.output, self.best_weights)
                self.encoder.save_layout(self.job.output)
            checkpoints.remove_checkpoint(checkpoint_path(self.job.output))
        self.accelerator.wait_for_everyone()

    def _summary(self) -> dict[str, Any]:
        best = self.position.best()
        return {
            "dialogues": len(self.job.train),
            "warm_start": self.job.warm_start and self.job.warm_start.resolve().name,
            "validation": self.validation.label,
            "validation_dialogues": len(self.validation.dialogues),
            "best_epoch": best.epoch,
            "validation_conll_f1": best.validation_conll_f1,
            "seconds": round(self.position.seconds),
            "device": self.accelerator.device.type,
            "processes": self.accelerator.num_processes,
            "epochs": msgspec.to_builtins(self.position.history),
        }


def _parameter_groups(
    model: nn.Module, encoder: Encoder, settings: TrainerSettings
) -> list[dict[str, Any]]:
    """Group by learning rate, and spare biases and layer norms the weight decay."""
    pretrained = set(encoder.network.parameters())
    groups: dict[tuple[float, float, float], list[nn.Parameter]] = {}
    for parameter in model.parameters():
        if parameter.requires_grad:
            in_head = parameter not in pretrained
            plain = in_head and settings.separate_head
            rate = settings.head_lr if in_head else settings.encoder_lr
            decay = settings.weight_decay if parameter.ndim > 1 and not plain else 0.0
            groups.setdefault((rate, decay, 0.0 if plain else settings.warmup), []).append(
                parameter
            )
    return [
        {"params": parameters, "peak_lr": rate, "weight_decay": decay, "warmup": warmup}
        for (rate, decay, warmup), parameters in groups.items()
    ]


def _spaced_sample(gold: Gold, count: int) -> Gold:
    total = len(gold.dialogues)
    if not 0 < count < total:
        return gold
    dialogues = [gold.dialogues[index * total // count] for index in range(count)]
    if not any(turn.mentions for dialogue in dialogues for turn in dialogue.turns):
        raise CorefbenchError(
            f"the {count} validation dialogues chosen have no mentions. "
            f"Pass {argument('settings', {'validation_dialogues': 0})} to use all."
        )
    return msgspec.structs.replace(gold, dialogues=dialogues)
