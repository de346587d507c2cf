"""Frees k-means from optima in which two centres share one cluster while one centre covers two."""

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import lloyd
from viewfuse_engine.solvers.centres import least_and_margin, means, squared_distances
from viewfuse_engine.solvers.lloyd import Partition
from viewfuse_engine.solvers.rows import dense, squared_norms

MAX_BREATHS = 20
# The added centres need only settle roughly.
ROUGH_SWEEPS = 5
SPLIT_STEPS = 4
# It keeps a distance for every row and centre, so it leaves larger problems as they are.
MAX_DISTANCES = 20_000_000


def improved(x: Matrix, best: Partition, monitor: Monitor) -> Partition:
    """Split the worst clusters, then drop the least useful centres, while that lowers the error (Fritzke, 2020)."""
    k = len(best.centres)
    depth = min(max(2, k // 6), k, x.shape[0] - k) if x.shape[0] * k <= MAX_DISTANCES else 0
    for _ in range(MAX_BREATHS):
        if depth == 0:
            break
        monitor.tick()
        more = lloyd.refine(x, _with_splits(x, best, depth), ROUGH_SWEEPS).centres
        trial = lloyd.refine(x, _without_least_useful(x, more, depth))
        if trial.objective < best.objective * (1 - 1e-4):
            best = trial
        else:
            depth //= 3
    return best


def _with_splits(x: Matrix, partition: Partition, count: int) -> Floats:
    """The centres, with two for each of the clusters that gain most from being halved."""
    labels, centres = partition.labels, partition.centres
    k, rows = len(centres), np.arange(len(labels))
    order = np.argsort(squared_distances(x, centres)[rows, labels])
    farthest = np.zeros(k, int)
    farthest[labels[order]] = order
    axes, halves = dense(x[farthest]) - centres, np.repeat(centres, 2, axis=0)
    for _ in range(SPLIT_STEPS):
        middles = np.einsum("ij,ij->i", axes, halves[::2] + halves[1::2]) / 2
        sides = 2 * labels + ((x @ axes.T)[rows, labels] > middles[labels])
        halves = means(x, sides, halves)
        axes = halves[1::2] - halves[::2]
    first, second = np.bincount(sides, minlength=2 * k).reshape(k, 2).T
    gains = squared_norms(axes) * first * second / np.maximum(first + second, 1)
    split = np.argsort(-gains, kind="stable")[:count]
    return np.vstack([np.delete(centres, split, axis=0), halves[2 * split], halves[2 * split + 1]])


def _without_least_useful(x: Matrix, centres: Floats, count: int) -> Floats:
    """One at a time, as of two centres in one cluster each makes the other look useless."""
    distances, rows = squared_distances(x, centres), np.arange(x.shape[0])
    kept, (labels, margins) = np.ones(len(centres), bool), least_and_margin(distances)
    for _ in range(count):
        # What each row would lose by going to its next centre. One that lies on its centre would lose much.
        losses = (distances[rows, labels] + 1e-12) * margins / np.maximum(1 - margins, 1e-15)
        dropped = np.argmin(np.where(kept, np.bincount(labels, losses, len(centres)), np.inf))
        # The rows for which it was the nearest or the next nearest.
        touched = np.flatnonzero(distances[:, dropped] * (1 - margins - 1e-6) <= distances[rows, labels])
        kept[dropped], distances[:, dropped] = False, np.inf
        labels[touched], margins[touched] = least_and_margin(distances[touched])
    return centres[kept]
