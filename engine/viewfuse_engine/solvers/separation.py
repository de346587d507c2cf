"""How well the clusters of a partition stand apart."""

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.solvers import lloyd

# Separations: clusters beyond the first are distinct, and below the second may be one cloud cut in two.
DISTINCT, ONE_CLOUD = 4.2, 3.6


def modularity(graph: Sparse, labels: Ints) -> float:
    """The share of link weight within clusters, less the share expected by chance."""
    sources = np.repeat(labels, np.diff(graph.indptr))
    total = max(float(graph.data.sum()), 1e-30)
    within = graph.data[sources == labels[graph.indices]].sum() / total
    return float(within - np.square(np.bincount(sources, graph.data) / total).sum())


def measure(x: Floats, labels: Ints) -> tuple[float, float]:
    """(silhouette, separation) of a partition of `x`.

    The silhouette uses root mean squared distances, which need only the centres. The separation is the distance
    between the two closest clusters, in standard deviations along the line that joins them: about 2.7 for one
    normal cloud cut in two, and 3.5 for a uniform one.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    k, rows = labels.max() + 1, np.arange(len(x))
    if k < 2:
        return 0.0, 0.0
    sums, sizes = lloyd.totals(x, labels, k)
    squared = lloyd.squared_distances(x, sums / sizes[:, None])
    own, size = squared[rows, labels], sizes[labels]
    scatter = np.bincount(labels, own) / sizes
    # Without the sample itself, or small clusters in many dimensions would always look apart.
    inflation = size / np.maximum(size - 1, 1)
    inside = np.sqrt((own + scatter[labels]) * inflation)
    outside = squared + scatter.astype(np.float32)
    outside[rows, labels] = np.inf
    nearest = np.sqrt(outside.min(axis=1))
    silhouette = np.where(size > 1, (nearest - inside) / np.maximum(np.maximum(nearest, inside), 1e-30), 0)

    margins = squared - (own * inflation**2).astype(np.float32)[:, None]
    mean = lloyd.totals(margins, labels, k)[0] / sizes[:, None]
    spread = lloyd.totals(np.square(margins - mean[labels].astype(np.float32)), labels, k)[0]
    pooled = (spread + spread.T) / np.maximum(sizes + sizes[:, None] - 2, 1)
    apart = (mean + mean.T) / np.sqrt(pooled + 1e-12)
    apart *= 1 - 1 / np.minimum(sizes, sizes[:, None])
    return float(silhouette.mean()), float(min(apart[~np.eye(k, dtype=bool)].min(), 99))
