"""A new sample joins the cluster whose centres, over the views it has, are nearest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


def by_least_cost(costs: Floats) -> Placement:
    """Confidence is 1 - least / next least of the non-negative costs: 0 on a border, 1 on a centre."""
    return Placement(*solvers.centres.least_and_margin(costs))


@storable("nearest-centre")
@dataclass(frozen=True, eq=False)
class NearestCentre:
    """The cost of a cluster is the sum over views of weight x loss."""

    centres: list[Floats]
    weights: Floats
    # Of the distance to the centre: its square, itself, or the angle, for centres of length 1.
    loss: Literal["squared", "distance", "angle"] = "squared"
    # By view, applied to the rows first: a factor for each column, or a matrix that projects them.
    maps: list[Floats] | None = None

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        costs = np.zeros((n, len(self.centres[0])), np.float32)
        for v, view in enumerate(views):
            if len(view.rows):
                # A view that the fit gave no weight must still place a sample that has no other.
                weight = np.float32(max(self.weights[v] / self.weights.max(), 1e-12))
                costs[view.rows if len(view.rows) < n else slice(None)] += weight * self._losses(v, view.data)
        return by_least_cost(costs)

    def _losses(self, v: int, data: Matrix) -> Floats:
        if self.maps is not None:
            data = data * self.maps[v] if self.maps[v].ndim == 1 else data @ self.maps[v]
        if self.loss == "angle":
            return np.arccos(np.clip(solvers.rows.unit_rows(data) @ self.centres[v].T, -1, 1))
        squared = solvers.centres.squared_distances(data, self.centres[v])
        return np.sqrt(squared) if self.loss == "distance" else squared
