"""Times a peer at its best."""

from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.measuring import Measure, measure

RETRY_SECONDS = 3


def at_best(call: Callable[[], Any]) -> Measure:
    """Small problems are often quicker on one thread, so a quick call is tried that way too."""
    runs = [measure(call)]
    if runs[0].seconds < RETRY_SECONDS:
        with threadpool_limits(1):
            runs.append(measure(call))
    return min(runs, key=lambda run: run.seconds)
