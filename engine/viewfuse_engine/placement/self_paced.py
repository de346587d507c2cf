"""A new sample joins the cluster of least self-paced loss, in which no one view can count beyond the pace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.placement.nearest_centre import by_least_cost
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


def paced_weight(loss: Floats, pace: float, hard: bool) -> Floats:
    """The weight in [0, 1] that minimises weight x loss plus the regulariser."""
    if hard:
        return (loss < pace).astype(np.float64)
    return (1 + np.exp(-pace)) / (1 + np.exp(np.minimum(loss - pace, 50)))


def paced_loss(loss: Floats, pace: float, hard: bool) -> Floats:
    """That minimum, shifted to be 0 for no loss."""
    capped = np.minimum(loss, pace)
    if hard:
        return capped
    rounding = np.log1p(np.exp(-np.minimum(np.abs(loss - pace), 50))) - float(np.log1p(np.exp(-pace)))
    return float(1 + np.exp(-pace)) * (capped - rounding)


def placing_cost(loss: Floats, pace: float, hard: bool) -> Floats:
    """A trace of the plain distance places a sample that is beyond the pace everywhere."""
    return paced_loss(loss, pace, hard) + 1e-3 * np.sqrt(loss)


@storable("self-paced")
@dataclass(frozen=True, eq=False)
class SelfPaced:
    centres: list[Floats]
    # Losses are squared distances in this unit.
    unit: float
    pace: float
    hard: bool

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        costs = np.zeros((n, len(self.centres[0])), np.float32)
        for view, centres in zip(views, self.centres, strict=True):
            if len(view.rows):
                loss = solvers.centres.squared_distances(view.data, centres) / np.float32(self.unit)
                costs[view.rows] += placing_cost(loss, self.pace, self.hard)
        return by_least_cost(costs)
