"""A new sample takes the label that its nearest fitted samples, over the views it has, vote for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.placement.twins import Twins
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


@storable("neighbour-vote")
@dataclass(frozen=True, eq=False)
class NeighbourVote:
    """Each view shares its weight among the labels of a sample's neighbours.

    A neighbour counts by its inverse squared distance, or in a graph view by its link. A sample equal to a fitted
    one takes its label, and one with no neighbour at all is labelled -1. Confidence is the label's share.
    """

    # By view: its fitted rows (None for a graph), and their labels.
    bases: list[Matrix | None]
    labels: list[Ints]
    weights: Floats
    twins: Twins | None
    neighbours: int = 10

    @classmethod
    def of(cls, views: Sequence[Prepared], labels: Ints, weights: Floats) -> "NeighbourVote":
        bases = [None if view.is_adjacency else view.data for view in views]
        return cls(bases, [labels[view.rows] for view in views], weights, Twins.of(views, labels))

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        votes = np.zeros((n, self._k), np.float32)
        for v, view in enumerate(views):
            if len(view.rows):
                votes[view.rows] += np.float32(max(self.weights[v], 1e-9)) * self.shares(v, view.data)
        total = votes.sum(axis=1)
        labels: Ints = np.where(total > 0, votes.argmax(axis=1), -1).astype(np.int32)
        if self.twins is not None:
            labels = self.twins.relabel(views, labels)
        return Placement(labels, votes[np.arange(n), labels] / np.maximum(total, np.float32(1e-30)))

    def shares(self, v: int, data: Matrix) -> Floats:
        """For each row of view `v`, each cluster's share of its votes."""
        links: Sparse = data
        if (base := self.bases[v]) is not None:
            found = solvers.neighbours.query(base, data, self.neighbours, norms=self._norms[v])
            closeness = 1 / (found.squared + 1e-6 * found.squared[:, -1:] + 1e-30)
            links = solvers.graphs.from_lists(found.indices, closeness, base.shape[0])
        voters = np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
        cells = voters * self._k + self.labels[v][links.indices]
        votes = np.bincount(cells, links.data, links.shape[0] * self._k).reshape(-1, self._k)
        return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)

    @cached_property
    def _k(self) -> int:
        return max(int(labels.max()) for labels in self.labels) + 1

    @cached_property
    def _norms(self) -> list[Floats | None]:
        return [None if base is None else solvers.rows.squared_norms(base) for base in self.bases]
