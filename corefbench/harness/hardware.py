"""Describes the machine, so that latencies are compared only where they were measured alike."""

import os
import platform
import re
import sys
from pathlib import Path


def describe_hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    text = cpu_info.read_text(errors="replace") if cpu_info.is_file() else ""
    model = re.search(r"^model name\s*:\s*(.+)$", text, re.MULTILINE)
    name = model[1].strip() if model else platform.processor() or platform.machine()
    description = f"{name}, {os.cpu_count()} CPUs"
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        description += f", {torch.cuda.get_device_name()}"
    return description
