"""Where the work runs: the processes of a launch, their devices and their precision."""

import os
from datetime import timedelta

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.state import AcceleratorState

from corefbench.errors import CorefbenchError, argument

# A process that has finished its share waits for the slowest, which NCCL allows ten minutes.
# One that dies does not leave the others waiting: the launcher ends them.
_TIMEOUT = timedelta(days=7)


def process_group() -> PartialState:
    """Join the other processes of an `accelerate launch` or `torchrun`, if there are any."""
    return PartialState(cpu=_cpu_only(), timeout=_TIMEOUT)


def choose_device(name: str = "auto", *, mps: bool = True) -> torch.device:
    """Return the named device. `auto` is this process's GPU if it has one, else the CPU.

    A model whose turn is hundreds of tiny operations leaves out Apple's GPU with `mps=False`.
    """
    if name == "auto":
        device: torch.device = process_group().device
        return device if mps or device.type != "mps" else torch.device("cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    # torch has a different exception for each way in which a device can be absent.
    except (RuntimeError, AssertionError, ImportError) as error:
        raise CorefbenchError(
            f"device {name!r} cannot be used: {str(error).splitlines()[0]}. "
            f"Try {argument('options', {'device': 'auto'})}."
        ) from error
    return device


def start_accelerator(*, mixed_precision: bool) -> Accelerator:
    precision = "no"
    device = process_group().device
    if mixed_precision and device.type == "cuda":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Accelerate keeps the first precision of a process, and refuses another. It has no public way
    # to forget it, and transformers' Trainer makes this call too.
    AcceleratorState._reset_state()
    return Accelerator(
        cpu=_cpu_only(),
        mixed_precision=precision,
        # A batch without mentions leaves part of a head without gradients.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def _cpu_only() -> bool:
    # Without a GPU, Accelerate connects the processes of a launch only if it is told `cpu`.
    asked = os.environ.get("ACCELERATE_USE_CPU", "").lower() in {"1", "true"}
    # Apple's GPU cannot serve several processes.
    has_mps = torch.backends.mps.is_available() and os.environ.get("WORLD_SIZE", "1") == "1"
    return asked or not (torch.cuda.is_available() or has_mps)
