"""Describes the machine, so that latencies are compared only where they were measured alike."""

import platform
import re
import sys
from pathlib import Path

from corefbench.errors import counted


def describe_hardware() -> str:
    """The CPUs are those that this process may use, by its affinity and its container's quota."""
    from loky import cpu_count

    cpu_info = Path("/proc/cpuinfo")
    text = cpu_info.read_text(errors="replace") if cpu_info.is_file() else ""
    model = re.search(r"^model name\s*:\s*(.+)$", text, re.MULTILINE)
    name = model[1].strip() if model else platform.processor() or platform.machine()
    description = f"{name}, {counted(cpu_count(), 'CPU')}"
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        description += f", {torch.cuda.get_device_name()}"
    return description
