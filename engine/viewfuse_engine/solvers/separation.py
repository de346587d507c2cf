"""How well the clusters of a partition stand apart."""

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.solvers.centres import squared_distances, totals

# Clusters with at least this separation are distinct.
DISTINCT = 4.2


def modularity(graph: Sparse, labels: Ints) -> float:
    """The share of link weight within clusters, less the share expected by chance."""
    sources = np.repeat(labels, np.diff(graph.indptr))
    total = max(float(graph.data.sum()), 1e-30)
    within = graph.data[sources == labels[graph.indices]].sum() / total
    return float(within - np.square(np.bincount(sources, graph.data) / total).sum())


def silhouette(x: Floats, labels: Ints) -> float:
    """By root mean squared distances, which need only the centres."""
    labels, squared, sizes = _to_centres(x, labels)
    if len(sizes) < 2:
        return 0.0
    rows, size = np.arange(len(x)), sizes[labels]
    scatter = np.bincount(labels, squared[rows, labels]) / sizes
    squared += scatter.astype(np.float32)
    inside = np.sqrt(squared[rows, labels] * size / np.maximum(size - 1, 1))
    squared[rows, labels] = np.inf
    nearest = np.sqrt(squared.min(axis=1))
    return float(np.mean((size > 1) * (nearest - inside) / np.maximum(np.maximum(nearest, inside), 1e-30)))


def between(x: Floats, labels: Ints) -> Floats:
    """For each pair of the clusters in use, their distance in standard deviations along the line that joins them.

    It is about 2.7 for one normal cloud cut in two, and 3.5 for a uniform one.
    """
    labels, squared, sizes = _to_centres(x, labels)
    k = len(sizes)
    # As if its centre were found without the sample, or small clusters in many dimensions would always look apart.
    own = squared[np.arange(len(x)), labels] * np.square(sizes / np.maximum(sizes - 1, 1))[labels]
    margins = squared - own.astype(np.float32)[:, None]
    mean = totals(margins, labels, k)[0] / sizes[:, None]
    spread = totals(np.square(margins - mean.astype(np.float32)[labels]), labels, k)[0]
    pooled = (spread + spread.T) / np.maximum(sizes + sizes[:, None] - 2, 1)
    apart = (mean + mean.T) / np.sqrt(pooled + 1e-12) * (1 - 1 / np.minimum(sizes, sizes[:, None]))
    np.fill_diagonal(apart, np.inf)
    return apart


def least(x: Floats, labels: Ints) -> float:
    """The separation of the two closest clusters, at most 99."""
    apart = between(x, labels)
    return min(float(apart.min()), 99) if len(apart) > 1 else 0.0


def _to_centres(x: Floats, labels: Ints) -> tuple[Ints, Floats, Floats]:
    """Labels without gaps, each row's squared distance to each centre, and the clusters' sizes."""
    labels = np.unique(labels, return_inverse=True)[1]
    sums, sizes = totals(x, labels, labels.max() + 1)
    return labels, squared_distances(x, sums / sizes[:, None]), sizes
