"""Where the work runs: the processes of a launch, their devices and their precision."""

import os

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState

from corefbench.errors import CorefbenchError


def process_group() -> PartialState:
    """Join the other processes of an `accelerate launch` or `torchrun`, if there are any."""
    return PartialState(cpu=_cpu_only())


def choose_device(name: str = "auto") -> torch.device:
    """Return the named device. `auto` is this process's GPU if it has one, else the CPU."""
    if name == "auto":
        device: torch.device = process_group().device
        return device
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    # torch has a different exception for each way in which a device can be absent.
    except (RuntimeError, AssertionError, ImportError) as error:
        raise CorefbenchError(
            f"device {name!r} cannot be used: {str(error).splitlines()[0]}. Try device=auto."
        ) from error
    return device


def start_accelerator(*, mixed_precision: bool) -> Accelerator:
    precision = "no"
    if mixed_precision and process_group().device.type == "cuda":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return Accelerator(
        cpu=_cpu_only(),
        mixed_precision=precision,
        # A batch without mentions leaves part of a head without gradients.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def has_cpu_bf16() -> bool:
    """A CPU without these instructions emulates bf16, some thirty times slower than fp32."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def _cpu_only() -> bool:
    # Without a GPU, Accelerate connects the processes of a launch only if it is told `cpu`.
    asked = os.environ.get("ACCELERATE_USE_CPU", "").lower() in {"1", "true"}
    return asked or not torch.cuda.is_available()
