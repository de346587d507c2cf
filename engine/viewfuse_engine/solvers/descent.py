"""Repeats a sweep of block steps, with momentum, so that the objective never rises."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers.rows import kernel

# Gains are averaged over this many sweeps: momentum makes them uneven, and needs a few to build up.
WINDOW = 5


def descend(
    state: Sequence[Floats],
    sweep: Callable[[], float],
    monitor: Monitor,
    max_iter: int,
    least_gain: float,
    momentum: bool = True,
) -> None:
    """`sweep` changes the float32 arrays of `state` in place, and gives the objective.

    Each sweep starts from a guess further along the last move (Ang and Gillis, 2019). If that gains nothing,
    the state is put back and swept plainly, so a sweep must depend on nothing else that it changes.
    """
    before, curve, streak = [part.copy() for part in state], monitor.restart(), 0
    for _ in range(max_iter):
        leap = streak / (streak + 3) if momentum else 0.0
        for part, earlier in zip(state, before, strict=True):
            _leap(part.reshape(-1, copy=False), earlier.reshape(-1), np.float32(leap))
        value, streak = sweep(), streak + 1
        if leap and not value < curve.values[-1]:
            for part, earlier in zip(state, before, strict=True):
                part[...] = earlier
            value, streak = sweep(), streak // 2
        monitor.step(value)
        if len(curve.values) > WINDOW and curve.values[-1 - WINDOW] - value <= WINDOW * least_gain:
            curve.converged = True
            return


@kernel
def _leap(now: Any, before: Any, leap: float) -> None:
    for i in range(len(now)):
        value = now[i]
        guess = value + leap * (value - before[i])
        # It stops short of 0, which a multiplicative step could never leave.
        now[i] = max(guess, np.float32(0.25) * value) if value >= 0 else guess
        before[i] = value
