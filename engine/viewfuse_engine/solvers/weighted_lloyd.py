"""Lloyd's sweeps over several views, with weights on features or on samples that the caller refreshes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.solvers.centres import least_and_margin, means, squared_distances
from viewfuse_engine.solvers.rows import squared_norms


class Clustering:
    """Labels and a set of centres in each view, which a method's loop improves in turn."""

    def __init__(self, blocks: Sequence[Matrix], labels: Ints, k: int) -> None:
        self.blocks, self.labels, self.k = blocks, labels, k
        self.centres: list[Floats] = [np.zeros((k, block.shape[1]), np.float32) for block in blocks]
        self.recentre()

    def recentre(self, weights: Floats | None = None) -> None:
        """Move the centres to their members' means. `weights` has a row a view and a column a sample."""
        self.centres = [
            means(block, self.labels, self.centres[v], None if weights is None else weights[v])
            for v, block in enumerate(self.blocks)
        ]

    def distances(self, v: int) -> Floats:
        """Squared, from each sample to each centre of view v."""
        return squared_distances(self.blocks[v], self.centres[v], self._norms[v])

    def all_distances(self) -> Floats:
        return np.stack([self.distances(v) for v in range(len(self.blocks))])

    def smooth_distances(self) -> Floats:
        """Not squared, and rounded off near 0: a centre lying on a sample would otherwise stick there."""
        distances = self.all_distances()
        distances += self._smoothing
        return np.sqrt(distances, out=distances)

    def own(self, costs: Floats) -> Floats:
        """From costs by view, sample and cluster: those of each sample's own cluster, in float64."""
        return costs[:, np.arange(len(self.labels)), self.labels].astype(np.float64)

    def feature_errors(self) -> list[Floats]:
        """By view: each column's squared error per sample, if the centres are the plain means."""
        shares = np.bincount(self.labels, minlength=self.k) / len(self.labels)
        return [
            np.maximum(moment - shares @ np.square(centres, dtype=np.float64), 0)
            for moment, centres in zip(self._moments, self.centres, strict=True)
        ]

    def relabel(self, costs: Floats) -> None:
        self.labels = cheapest(costs)

    def relabel_by_features(self, weights: Sequence[Floats]) -> None:
        """By the squared distance in which each column of each view has its weight."""
        costs = np.zeros((len(self.labels), self.k), np.float32)
        for block, centres, weight in zip(self.blocks, self.centres, weights, strict=True):
            weighted = (centres * weight).astype(np.float32)
            costs += block @ (-2 * weighted.T)
            costs += np.einsum("ij,ij->i", weighted, centres)

        def left_out() -> Floats:
            return np.sum([(x * x) @ weight for x, weight in zip(self.blocks, weights, strict=True)], axis=0)

        self.labels = cheapest(costs, left_out)

    @cached_property
    def _norms(self) -> list[Floats]:
        return [squared_norms(block) for block in self.blocks]

    @cached_property
    def _smoothing(self) -> Floats:
        return np.array([1e-4 * np.median(norms) + 1e-12 for norms in self._norms], np.float32)[:, None, None]

    @cached_property
    def _moments(self) -> list[Floats]:
        return [(block * block).sum(axis=0, dtype=np.float64) / block.shape[0] for block in self.blocks]


def votes(labels: Ints, k: int) -> Floats:
    """For each sample and cluster, how many rows of `labels` put it there."""
    n = labels.shape[1]
    return np.bincount((labels + k * np.arange(n)).ravel(), minlength=n * k).reshape(n, k).astype(np.float32)


def cheapest(costs: Floats, left_out: Callable[[], Floats | float] = lambda: 0.0) -> Ints:
    """Each row's cheapest column. An empty cluster takes the costliest sample that another can spare.

    `left_out` gives the part of each row's cost that is the same for every cluster.
    """
    labels = least_and_margin(costs)[0]
    sizes = np.bincount(labels, minlength=costs.shape[1])
    if not sizes.all():
        own = costs.min(axis=1) + left_out()
        for cluster in np.flatnonzero(sizes == 0):
            row = np.argmax(np.where(sizes[labels] > 1, own, -np.inf))
            sizes[labels[row]] -= 1
            labels[row], sizes[cluster] = cluster, 1
    return labels
