"""Several cheap partitions of one set of coordinates, and the partition on which they agree."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import eigen, graphs, lloyd, separation, smoothing
from viewfuse_engine.solvers.rows import unit_rows

RESTARTS = 5
# With more clusters than this, eigenvectors cost too much and k-means stands alone.
MAX_SPECTRAL_K = 200
# The least share of samples that a partition must keep together as the consensus did, to overrule it.
LEAST_OVERLAP = 0.7
# Of the mean size: a cluster below this is small.
SMALL = 0.15
# Separations: the most that any one cloud cut in two gives, what a normal one gives, and a gain that counts.
ONE_CLOUD, NORMAL_CLOUD, FURTHER = 3.6, 2.8, 0.4
# A partition has no say with less than this share of the best modularity.
LEAST_MODULARITY = 0.75


def partition(x: Floats, near: Sparse, wide: Sparse, k: int, seed: int, monitor: Monitor) -> Ints:
    """`near` and `wide` link each row of `x` to a few and to many of its neighbours."""

    def kmeans(rows: Floats) -> Ints:
        return lloyd.kmeans(rows, k, seed, RESTARTS, tol=1e-4, monitor=monitor).labels

    def spectral(graph: Sparse) -> Ints:
        return kmeans(unit_rows(eigen.top(graphs.normalised(graph), k, tol=1e-3, monitor=monitor).vectors))

    plain = kmeans(x)
    if k > MAX_SPECTRAL_K:
        return plain
    smooth = smoothing.diffuse(near, x, 8, 0.05, monitor)
    candidates = [plain, kmeans(unit_rows(smooth) if x.shape[1] >= smoothing.LEAST_WIDTH else smooth)]
    fits = [separation.modularity(near, labels) for labels in candidates]
    for graph in (near, wide):
        count, components = connected_components(graph, directed=False)
        if count == k and separation.modularity(near, components) >= LEAST_MODULARITY * max(fits):
            return components
        # With more components than clusters, the leading eigenvectors are arbitrary.
        if count <= k:
            candidates.append(spectral(graph))
            fits.append(separation.modularity(near, candidates[-1]))
    # On text and social data, eigenvectors often isolate a few tight clumps and leave the rest as one.
    sound = np.flatnonzero(np.array(fits) >= min(LEAST_MODULARITY * max(fits), max(fits)))
    agreed = kmeans(np.hstack([np.eye(k, dtype=np.float32)[candidates[i]] for i in sound]))
    return _or_with_small_cluster(x, agreed, candidates, k)


def _or_with_small_cluster(x: Floats, agreed: Ints, candidates: list[Ints], k: int) -> Ints:
    """k-means, the consensus included, would rather cut a large cluster in two than keep a small one.

    A partition that keeps one overrules it, if its clusters stand further apart and are otherwise much the same.
    """
    if (apart := separation.least(x, agreed)) >= ONE_CLOUD:
        return agreed
    for labels in sorted(candidates, key=lambda labels: -_overlap(labels, agreed, k)):
        has_small = 0 < np.bincount(labels, minlength=k).min() < SMALL * len(labels) / k
        alike = _overlap(labels, agreed, k) >= LEAST_OVERLAP
        if has_small and alike and separation.least(x, labels) >= max(apart, NORMAL_CLOUD) + FURTHER:
            return labels
    return agreed


def _overlap(a: Ints, b: Ints, k: int) -> float:
    """The share of samples in the commonest cluster of b within their cluster of a."""
    return np.bincount(a * k + b, minlength=k * k).reshape(k, k).max(axis=1).sum() / len(a)
