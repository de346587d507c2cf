"""Times a peer at its best."""

from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.measuring import Measure, measure

RETRY_SECONDS = 10


def at_best(call: Callable[[], Any]) -> Measure:
    """A quick call is repeated, as a first use of much memory is slow, and is also tried on one thread."""
    runs = [measure(call)]
    if runs[0].seconds < RETRY_SECONDS:
        runs.append(measure(call))
        with threadpool_limits(1):
            runs.append(measure(call))
    return min(runs, key=lambda run: run.seconds)
