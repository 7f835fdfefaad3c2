"""Compare the stream model's costs with the span model's, and follow them in an endless dialogue.

python benchmarks/stream.py STREAM_MODEL SPAN_MODEL    # two folders, trained from one encoder

All times are CPU time on one thread. The stream model packs its encoder's weights and the span
model does not, so each is also timed the other way.
"""

import argparse
import gc
import random
import resource
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from types import FunctionType, ModuleType

import msgspec
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import TrainingJob
from corefbench.baselines.settings import override
from corefbench.baselines.span.learning import SpanModel, epoch_batches
from corefbench.baselines.span.resolvers import SpanResolver
from corefbench.baselines.span.settings import PAPER
from corefbench.baselines.stream import recipe
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.packing import can_pack, pack_linears
from corefbench.baselines.stream.passages import make_batches, make_passages
from corefbench.baselines.stream.settings import StreamSettings
from corefbench.baselines.training.encoders import Encoder, training_encoder
from corefbench.baselines.training.pieces import WordPieces
from corefbench.baselines.training.settings import TrainerSettings
from corefbench.baselines.training.weights import MovingAverage, load_weights
from corefbench.loaders import load_gold
from corefbench.schema import Dialogue, Gold, Utterance
from corefbench.systems.protocols import Resolver

UNPACKED = "stream unpacked"
PROBES = 100
EARLY, LATE = 500, 5000


def step_ms(resolver: Resolver, turn: Utterance) -> float:
    start = time.process_time()
    resolver.step(turn)
    return 1000 * (time.process_time() - start)


def latencies(systems: Mapping[str, Resolver], sample: list[Dialogue]) -> dict[str, list[float]]:
    """The systems take turns by dialogue, so that a busy spell of the machine meets them all."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for dialogue in sample:
        for name, system in systems.items():
            system.reset()
            times[name] += [step_ms(system, Utterance.of(turn)) for turn in dialogue.turns]
    return times


def print_latencies(title: str, times: Mapping[str, list[float]]) -> None:
    print(f"{title}, {len(times['stream'])} turns")
    for name, own in times.items():
        usual, plain = (median(own) / median(times[base]) for base in ("stream", UNPACKED))
        print(
            f"  {name}: median {median(own):.1f} ms, mean {mean(own):.1f} ms; "
            f"{usual:.1f}x stream, {plain:.1f}x {UNPACKED}"
        )


def spaced(gold: Gold, count: int) -> list[Dialogue]:
    count = min(count, len(gold.dialogues))
    return [gold.dialogues[index * len(gold.dialogues) // count] for index in range(count)]


def epoch_seconds(
    model: nn.Module, settings: TrainerSettings, batches: Callable[[], Sequence[object]]
) -> float:
    """Do the work of an epoch at a learning rate of 0, which leaves the model as it is."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=0, fused=True)
    average = MovingAverage(model, settings.ema_decay)
    model.train()
    start = time.process_time()
    for step, batch in enumerate(batches()):
        model(batch).backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        average.update(step)
    model.eval()
    return time.process_time() - start


def state_bytes(resolver: Resolver) -> int:
    """Add up all that a resolver keeps alive, apart from its network and tokenizer."""
    seen: set[int] = set()
    sizes: dict[int, int] = {}
    todo: list[object] = [resolver]
    while todo:
        item = todo.pop()
        if id(item) in seen or isinstance(
            item, nn.Module | WordPieces | type | ModuleType | FunctionType
        ):
            continue
        seen.add(id(item))
        sizes[id(item)] = sys.getsizeof(item)
        if isinstance(item, Tensor):
            sizes[item.untyped_storage().data_ptr()] = item.untyped_storage().nbytes()
        else:
            todo += gc.get_referents(item)
    return sum(sizes.values())


def endless(resolver: Resolver, gold: Gold) -> None:
    """Join all dialogues into one. The same turns are heard just before both points of measure."""
    turns = [Utterance.of(turn) for dialogue in gold.dialogues for turn in dialogue.turns]
    script = list(islice(cycle(turns), LATE))
    script[LATE - PROBES :] = script[EARLY - PROBES : EARLY]
    times, sizes, rows = [], [], []
    for number, turn in enumerate(script):
        times.append(step_ms(resolver, replace(turn, turn=number)))
        if EARLY - PROBES <= number < EARLY or number >= LATE - PROBES:
            sizes.append(state_bytes(resolver))
        if number + 1 in (EARLY, LATE):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In KiB on Linux.
            rows.append((median(times[-PROBES:]), max(sizes[-PROBES:]) / 2**20, peak / 2**10))
    titles = ["median ms a turn", "MiB of dialogue state", "MiB at the process's peak"]
    for title, early, late in zip(titles, *rows, strict=True):
        print(f"{title}: {early:.1f} at turn {EARLY}, {late:.1f} at {LATE}, {late / early:.2f}x")


def encoder_of(folder: Path, settings: TrainerSettings, gold: Gold) -> Encoder:
    job = TrainingJob(recipe="", train=[], validation=gold, output=folder, warm_start=folder)
    return training_encoder(job, settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path)
    parser.add_argument("span", type=Path)
    parser.add_argument("--corpus", default="friends")
    parser.add_argument("--dialogues", type=int, default=30, help="for latency")
    parser.add_argument("--epoch-dialogues", type=int, default=10)
    parser.add_argument("--windows", type=int, nargs="+", default=[384, 128], help="of span")
    args = parser.parse_args()
    torch.set_num_threads(1)
    gold = load_gold(args.corpus, "validation")
    sample = spaced(gold, args.epoch_dialogues)
    ours = msgspec.convert(read_manifest(args.stream).settings, StreamSettings)
    theirs = override(PAPER, read_manifest(args.span).settings)
    if ours.encoder != theirs.encoder:
        parser.error(f"the encoders differ: {ours.encoder} and {theirs.encoder}")

    systems: dict[str, Resolver] = {"stream": recipe.load(args.stream, {"device": "cpu"})}
    endless(systems["stream"], gold)
    systems[UNPACKED] = recipe.load(args.stream, {"device": "cpu", "packed": "false"})

    model = StreamModel(encoder_of(args.stream, ours, gold), ours, names=True)
    load_weights(model, args.stream)
    rng = random.Random(0)
    passages = [p for d in sample for p in make_passages(d, model.new_reader, ours.passage)]
    epochs = {
        "stream": epoch_seconds(
            model, ours, partial(make_batches, passages, ours.batch_pieces, rng)
        )
    }
    for window in args.windows:
        # Every turn is learnt, and the same layers are frozen, as for the stream model.
        settings = replace(theirs, window=window, turn_stride=1, frozen_layers=ours.frozen_layers)
        encoder = encoder_of(args.span, settings, gold)
        span = SpanModel(encoder, settings)
        load_weights(span, args.span)
        name = f"{read_manifest(args.span).recipe}, window {window}"
        batches = partial(epoch_batches, sample, encoder.pieces, settings, rng)
        epochs[name] = epoch_seconds(span, settings, batches)
        systems[name] = SpanResolver(span, encoder.pieces)
        if can_pack():
            packed = SpanModel(other := encoder_of(args.span, settings, gold), settings)
            load_weights(packed, args.span)
            pack_linears(other.network)
            systems[f"{name}, packed"] = SpanResolver(packed.eval(), other.pieces)

    print(f"{ours.encoder}; an epoch of {len(sample)} dialogues")
    for name, seconds in epochs.items():
        print(f"  {name}: {seconds:.1f} s ({seconds / epochs['stream']:.1f}x)")

    print_latencies("dialogues as they are", latencies(systems, spaced(gold, args.dialogues)))
    # Short dialogues seldom fill the span model's window. A long one keeps it full.
    turns = [turn for dialogue in sample for turn in dialogue.turns]
    joined = replace(sample[0], turns=[replace(t, turn=n) for n, t in enumerate(turns)])
    print_latencies("one long dialogue", latencies(systems, [joined]))


if __name__ == "__main__":
    main()
