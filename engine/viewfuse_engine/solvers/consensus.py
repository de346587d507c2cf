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
# Separations, in standard deviations: clusters beyond the first are distinct, and below the second are one cloud.
DISTINCT, ONE_CLOUD = 4.5, 3.6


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
    for graph in (near, wide):
        count, components = connected_components(graph, directed=False)
        if count == k and _substantial(components, k):
            return components
        # With more components than clusters, the leading eigenvectors are arbitrary.
        if count <= k:
            candidates.append(spectral(graph))
    one_hot = np.eye(k, dtype=np.float32)
    agreed = kmeans(np.hstack([one_hot[labels] for labels in candidates]))
    return _or_distinct(x, agreed, candidates, k)


def _substantial(labels: Ints, k: int) -> bool:
    return bool(np.bincount(labels, minlength=k).min() >= 0.1 * len(labels) / k)


def _or_distinct(x: Floats, agreed: Ints, candidates: list[Ints], k: int) -> Ints:
    """A majority can cut a large cluster in two and swallow a small one. A partition with clear gaps overrules it."""
    if separation.measure(x, agreed)[1] >= ONE_CLOUD:
        return agreed
    apart = [separation.measure(x, labels)[1] if len(np.unique(labels)) == k else 0 for labels in candidates]
    return candidates[int(np.argmax(apart))] if max(apart) >= DISTINCT else agreed
