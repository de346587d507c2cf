"""A new sample joins the cluster whose mean is nearest in the views' kernel spaces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.placement.nearest_centre import by_least_cost
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

ROWS_AT_ONCE = 1024


@storable("kernel")
@dataclass(frozen=True, eq=False)
class Kernel:
    """Gaussian of the given width, or linear if it is None."""

    base: Matrix
    width: float | None

    def against(self, data: Matrix) -> Floats:
        """A row for each of `data`, a column for each of the base."""
        if self.width is None:
            return solvers.rows.dense(data @ self.base.T)
        return solvers.graphs.gaussian(solvers.neighbours.all_squared(data, self.base), self.width)

    def with_itself(self, data: Matrix) -> Floats:
        return solvers.rows.squared_norms(data) if self.width is None else np.ones(data.shape[0], np.float32)


@storable("kernel-centres")
@dataclass(frozen=True, eq=False)
class KernelCentres:
    kernels: list[Kernel]
    # A column a cluster: the coefficients of its mean.
    members: Floats
    # By view and cluster: the squared length of the mean.
    lengths: Floats
    weights: Floats

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        costs = np.zeros((n, self.members.shape[1]))
        for view, kernel, lengths, weight in zip(
            views, self.kernels, self.lengths, self.weights, strict=True
        ):
            for part in solvers.threads.slices(len(view.rows), ROWS_AT_ONCE):
                data = view.data[part]
                squared = (
                    kernel.with_itself(data)[:, None] - 2 * (kernel.against(data) @ self.members) + lengths
                )
                costs[view.rows[part]] += max(weight / self.weights.max(), 1e-12) * squared
        return by_least_cost(costs)
