"""Notices a launch of several processes, without importing torch when there is none."""

import os

from corefbench.harness.runner import ProcessGroup


def launched_processes() -> ProcessGroup | None:
    """`accelerate launch` and `torchrun` set these variables for the processes they start."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or "LOCAL_RANK" not in os.environ:
        return None
    from corefbench.baselines.training.processes import process_group

    group: ProcessGroup = process_group()
    return group
