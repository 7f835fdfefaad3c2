"""`corefbench run`: run a system turn by turn, time it and score it."""

import argparse
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from corefbench.baselines.model_folder import MANIFEST
from corefbench.baselines.systems import BUILT_IN
from corefbench.cli.options import (
    add_json_option,
    add_overwrite_option,
    add_skip_option,
    positive_int,
)
from corefbench.cli.score_table import print_evaluation
from corefbench.cli.scoring_options import add_gold_options, add_task_options, chosen_gold
from corefbench.cli.system_options import add_system_options, chosen_system
from corefbench.errors import CorefbenchError
from corefbench.fingerprints import fingerprint
from corefbench.harness import run
from corefbench.harness.runner import ProcessGroup
from corefbench.tasks import get_task
from corefbench.terminal import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_options(parser)
    add_gold_options(parser, required=True)
    add_task_options(parser)
    add_skip_option(parser)
    parser.add_argument(
        "--gold-mentions", action="store_true", help="give the system the gold spans"
    )
    parser.add_argument(
        "--batch-size",
        type=positive_int,
        default=1,
        metavar="N",
        help="advance N dialogues at once, if the system can",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="keep the predictions; .gz compresses"
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="complete an unfinished output")
    add_overwrite_option(existing)
    add_json_option(parser)


def main(args: argparse.Namespace) -> None:
    processes = _processes()
    if args.output is None and (args.resume or processes):
        raise CorefbenchError("--resume, and a run in several processes, need -o FILE.")
    task = get_task(args.task or "coref", subset=args.subset, singletons=args.singletons)
    gold = chosen_gold(args, skip_unsupported=args.skip_unsupported)
    # Without -o, a temporary file still saves the finished dialogues of a run that fails.
    output = args.output or Path(tempfile.gettempdir()) / f"corefbench-{os.urandom(6).hex()}.jsonl"
    with _shielded():
        result = run(
            chosen_system(args),
            gold,
            output,
            task=task,
            gold_mentions=args.gold_mentions,
            batch_size=args.batch_size,
            timeout=args.timeout,
            resume=args.resume,
            overwrite=args.overwrite,
            progress=processes is None or processes.process_index == 0,
            provenance=_provenance(args),
            processes=processes,
        )
    if args.output is None and result.evaluation:
        output.unlink()
    elif args.output is None:
        raise CorefbenchError(f"there is nothing to score. The predictions are in {output}.")
    if processes and processes.process_index:
        return
    if args.json:
        print_json(result.to_dict())
        return
    if result.evaluation:
        print_evaluation(result.evaluation)
    if latency := result.latency_ms:
        print("Latency in ms: " + ", ".join(f"{name} {ms:.2f}" for name, ms in latency.items()))


@contextmanager
def _shielded() -> Iterator[None]:
    """Keep the output of native code and subprocesses off stdout, and end as tidily when killed."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)
        os.dup2(stdout, 1)
        os.close(stdout)


def _provenance(args: argparse.Namespace) -> dict[str, Any]:
    """Name the system and corpus as typed, so that `eval` finds a user's own file again."""
    fields = {
        "system": args.system or args.command,
        "options": dict(args.options) or None,
        "corpus": args.corpus,
    }
    folder = Path(fields["system"])
    if args.system and args.system not in BUILT_IN and folder.is_dir():
        fields["system"] = folder.resolve().name
        fields["model"] = fingerprint([(folder / MANIFEST).read_bytes()])
    return fields


def _processes() -> ProcessGroup | None:
    """`accelerate launch` and `torchrun` set these variables for the processes they start."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or "LOCAL_RANK" not in os.environ:
        return None
    from corefbench.baselines.training.processes import process_group

    group: ProcessGroup = process_group()
    return group
