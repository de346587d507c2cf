"""Scores each allowed number of clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import lloyd, separation
from viewfuse_engine.solvers.centres import squared_distances

# A silhouette says little about overlapping clusters, and counts only for its excess over this.
TELLING_SILHOUETTE = 0.4
# Added for the most clusters that are all distinct. Modularity alone would merge small ones and cut large ones.
FINEST_DISTINCT = 0.25
# The separations over which that addition grows to its full size.
CLEARLY_APART = (4.0, 6.5)
# Modularity is nearly flat past its peak, so fewer clusters win a near tie.
PARSIMONY = 0.02


def scores(x: Floats, view_graph: Sparse, k_range: range, seed: int, monitor: Monitor) -> dict[str, Any]:
    """A table with a row for each k. The highest `score` is the best."""
    rows = []
    for done, labels in enumerate(_partitions(x, k_range, seed, monitor)):
        monitor.tick("choosing the number of clusters", done / len(k_range))
        rows.append(
            (
                separation.modularity(view_graph, labels),
                separation.silhouette(x, labels),
                separation.least(x, labels),
            )
        )
    modularity, silhouette, apart = np.array(rows[::-1]).T
    k = np.array(k_range)
    score = modularity + 2 * np.maximum(silhouette - TELLING_SILHOUETTE, 0) - PARSIMONY * np.log(k)
    distinct = np.asarray(np.interp(apart, CLEARLY_APART, (0, FINEST_DISTINCT)))
    finer = np.append(np.maximum.accumulate(distinct[::-1])[-2::-1], 0)
    score += np.maximum(distinct - finer, 0)
    return {"k": k, "score": score, "modularity": modularity, "silhouette": silhouette, "separation": apart}


def _partitions(x: Floats, k_range: range, seed: int, monitor: Monitor) -> Iterator[Ints]:
    """From the most clusters to the fewest: merge the pair that costs least, then let k-means settle.

    Starting with too many, no cluster is missed, which restarts at each k cannot promise.
    """
    found = lloyd.kmeans(x, min(len(x), k_range[-1] + k_range[-1] // 2), seed, 1, tol=1e-3, monitor=monitor)
    while True:
        if len(found.centres) in k_range:
            yield found.labels
        if len(found.centres) == k_range[0]:
            return
        found = lloyd.refine(x, _merged(found), tol=1e-3)


def _merged(found: lloyd.Partition) -> Floats:
    centres, sizes = found.centres.copy(), np.bincount(found.labels, minlength=len(found.centres)) + 1e-9
    costs = squared_distances(centres, centres) / (1 / sizes + 1 / sizes[:, None])
    np.fill_diagonal(costs, np.inf)
    a, b = divmod(int(costs.argmin()), len(costs))
    centres[a] = np.average(centres[[a, b]], axis=0, weights=sizes[[a, b]])
    return np.delete(centres, b, axis=0)
