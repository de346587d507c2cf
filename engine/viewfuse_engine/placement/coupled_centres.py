"""Each view labels a new sample, pulled towards the other views' labels; the majority wins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

ROUNDS = 3


def coupling_costs(translations: Floats) -> Floats:
    """[v, w, l, c]: what it costs, in both directions, for view v to say c where view w says l.

    `translations[v, w, l]` is the distribution of view v's labels in view w's cluster l.
    """
    one_way = 1 - 2 * translations + np.square(translations).sum(axis=3, keepdims=True)
    return (one_way + one_way.transpose(1, 0, 3, 2)).astype(np.float32)


def relabel_view(labels: Ints, v: int, distances: Floats, coupling: Floats) -> None:
    """`labels` has a row a view, with -1 where a sample lacks it."""
    costs = distances.copy()
    for w, other in enumerate(labels):
        if w != v:
            costs += np.vstack([coupling[v, w], np.zeros(costs.shape[1])], dtype=np.float32)[other]
    labels[v] = np.where(labels[v] < 0, -1, solvers.centres.least_and_margin(costs)[0])


@storable("coupled-centres")
@dataclass(frozen=True, eq=False)
class CoupledCentres:
    """Confidence is the share of a sample's views in the majority. Summed distance breaks a tie."""

    # Every view started from one partition, so a cluster has the same number in each.
    centres: list[Floats]
    coupling: Floats

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        k = len(self.centres[0])
        distances, labels = np.zeros((len(views), n, k), np.float32), np.full((len(views), n), -1)
        for v, view in enumerate(views):
            if len(view.rows):
                distances[v, view.rows] = np.sqrt(
                    solvers.centres.squared_distances(view.data, self.centres[v])
                )
                labels[v, view.rows] = distances[v, view.rows].argmin(axis=1)
        for v in list(range(len(views))) * ROUNDS:
            relabel_view(labels, v, distances[v], self.coupling)
        votes = (labels[:, :, None] == np.arange(k)).sum(axis=0)
        most = votes.max(axis=1)
        winners = np.where(votes == most[:, None], distances.sum(axis=0), np.inf).argmin(axis=1)
        return Placement(winners.astype(np.int32), (most / votes.sum(axis=1)).astype(np.float32))
