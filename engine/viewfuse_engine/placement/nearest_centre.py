"""A new sample joins the cluster whose centres, over the views it has, are nearest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


def by_least_cost(costs: Floats) -> Placement:
    """Confidence is 1 - least / next least of the non-negative costs: 0 on a border, 1 on a centre."""
    rows, labels = np.arange(len(costs)), costs.argmin(axis=1).astype(np.int32)
    least, others = costs[rows, labels], costs.copy()
    others[rows, labels] = np.inf
    following = others.min(axis=1)
    ratio = np.divide(least, following, out=np.ones_like(least), where=following > 0)
    return Placement(labels, (1 - ratio).astype(np.float32))


@storable("nearest-centre")
@dataclass(frozen=True, eq=False)
class NearestCentre:
    """The cost is the sum over views of weight x squared distance."""

    centres: list[Floats]
    weights: Floats

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        costs = np.zeros((n, len(self.centres[0])), np.float32)
        for view, centres, weight in zip(views, self.centres, self.weights, strict=True):
            if len(view.rows):
                costs[view.rows] += np.float32(weight) * solvers.lloyd.squared_distances(view.data, centres)
        return by_least_cost(costs)
