"""The cores and memory that this process may use, which in a container are its cgroup's."""

import os
from pathlib import Path

import psutil


def cores(root: Path = Path("/")) -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = _limits(root, "", "cpu.max") + _limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return max(1, min([available, *(quota // period for quota, period in quotas)]))


def memory(root: Path = Path("/")) -> int:
    sizes = _limits(root, "", "memory.max") + _limits(root, "memory", "memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *(size for (size,) in sizes)])


def _limits(root: Path, controller: str, *names: str) -> list[list[int]]:
    """The numbers in these files, for this process's cgroup and each one above it that sets a limit.

    Version 2 has no controller's name in its paths.
    """
    membership = root / "proc/self/cgroup"
    found = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in controllers.split(",") else ():
            files = [root / "sys/fs/cgroup" / controller / group / name for name in names]
            words = [word for file in files if file.exists() for word in file.read_text().split()]
            if words and words[0].isdigit():
                found.append([int(word) for word in words])
    return found
