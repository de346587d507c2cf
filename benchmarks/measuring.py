"""Time and peak memory of a call. Linux only. The peers' interpreter imports it, so it needs no library."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A call is repeated until it has run this often or this long.
REPEATS, ENOUGH_SECONDS = 5, 1.0


@dataclass
class Measure:
    seconds: float
    # How far the resident size of the busiest process rose, mapped files included.
    megabytes: float = 0
    value: Any = None
    score: float | None = None


def measure(
    call: Callable[[], Any],
    pids: Sequence[int] = (),
    before: Callable[[], object] = lambda: None,
    repeats: int = REPEATS,
) -> Measure:
    """The least time and the most memory. `pids` do the work; by default, this process does."""
    runs: list[Measure] = []
    while len(runs) < repeats and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
        before()
        runs.append(_once(call, pids or [os.getpid()]))
    best = min(runs, key=lambda run: run.seconds)
    return Measure(best.seconds, max(run.megabytes for run in runs), best.value)


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def _once(call: Callable[[], Any], pids: Sequence[int]) -> Measure:
    for pid in pids:
        # This sets the kernel's record of the peak back to the present size.
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    sizes = {pid: peak_megabytes(pid) for pid in pids}
    started = time.perf_counter()
    value = call()
    elapsed = time.perf_counter() - started
    return Measure(elapsed, max(peak_megabytes(pid) - size for pid, size in sizes.items()), value)
