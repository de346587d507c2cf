"""The loop of the spectral methods that learn view weights: embed the weighted graphs, then weigh them again."""

from collections.abc import Callable, Sequence

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import eigen, graphs, lloyd


def embed(
    affinities: Sequence[Matrix],
    k: int,
    reweigh: Callable[[Floats], tuple[Floats, float]],
    max_iter: int,
    tol: float,
    monitor: Monitor,
) -> tuple[Floats, Floats]:
    """The embedding U and the last weights. `reweigh` takes each view's cut tr(U^T (I - A_v) U) / k."""
    weights: Floats = np.ones(len(affinities))
    start = None
    for _ in range(max_iter):
        spectrum = eigen.top(graphs.mixed(affinities, weights), k, start, monitor=monitor)
        start = spectrum.block
        cuts = np.array([1 - eigen.trace(affinity, spectrum.vectors) / k for affinity in affinities])
        weights, objective = reweigh(np.maximum(cuts, 1e-5))
        monitor.step(objective)
        if lloyd.settled(monitor.curve.values, tol):
            monitor.curve.converged = True
            break
    return spectrum.vectors, weights
