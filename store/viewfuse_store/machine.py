"""The cores and memory that this process may use, which in a container are its cgroup's."""

import math
import os
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")


def cores(cgroups: Path = CGROUPS) -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [int(quota) / int(period) for quota, period in _limits(cgroups, "cpu.max")]
    return max(1, math.floor(min([available, *quotas])))


def memory(cgroups: Path = CGROUPS) -> int:
    return min([psutil.virtual_memory().total, *(int(size) for (size,) in _limits(cgroups, "memory.max"))])


def _limits(cgroups: Path, name: str) -> list[list[str]]:
    """The limits set on this process's cgroup (version 2) and on those above it."""
    membership = Path("/proc/self/cgroup")
    lines = membership.read_text().splitlines() if membership.exists() else []
    own = next((Path(line.removeprefix("0::/")) for line in lines if line.startswith("0::/")), Path())
    files = [cgroups / group / name for group in (own, *own.parents)]
    return [words for file in files if file.exists() and (words := file.read_text().split())[0] != "max"]
