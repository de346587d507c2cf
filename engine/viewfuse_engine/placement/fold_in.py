"""A new sample is given coefficients on the fitted bases, and joins the nearest centre among coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.placement.nearest_centre import by_least_cost
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.missing import cell_weights
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

# Fixed counts, so that a sample's coefficients do not depend on the others in its batch.
SHARED_PASSES = 100
ROUNDS = 25


class Coder(Protocol):
    def coefficients(self, views: Sequence[Prepared], n: int) -> Floats:
        """r x n."""


@storable("shared-bases")
@dataclass(frozen=True, eq=False)
class SharedBases:
    """Non-negative least squares over the views that a sample has."""

    bases: list[Floats]
    weights: Floats
    lasso: float = 0.0

    def coefficients(self, views: Sequence[Prepared], n: int) -> Floats:
        return self.of_matrices([view.data if len(view.rows) else None for view in views], views, n)

    def of_matrices(self, matrices: Sequence[Matrix | None], views: Sequence[Prepared], n: int) -> Floats:
        rows, grams, crosses = [], [], []
        for x, view, h, weight in zip(matrices, views, self.bases, self.weights, strict=True):
            if x is not None:
                rows.append(view.rows)
                grams.append(weight * solvers.operands.gram(h))
                crosses.append(solvers.operands.Data(x).across(h) * np.float32(weight))
        w = np.zeros((len(self.bases[0]), n), np.float32)
        solvers.coupling.Shared(rows, n).lower(w, grams, crosses, self.lasso, SHARED_PASSES)
        return w


@storable("view-loss")
@dataclass(frozen=True, eq=False)
class ViewLoss:
    """How one view's errors are counted."""

    name: str
    # A factor on each column.
    columns: Floats | None = None
    # For the loss `masked`: what a cell that was zero counts.
    zero_weight: float = 1.0
    # A row that stands in for an absent sample, and what it counts.
    fill: Floats | None = None
    fill_weight: float = 0.0

    def matrix(self, view: Prepared) -> Matrix:
        if self.columns is None:
            return view.data
        return sp.csr_array(view.data * self.columns) if sp.issparse(view.data) else view.data * self.columns

    def term(self, view: Prepared, w: Floats, h: Floats) -> "solvers.terms.Term":
        """`w` covers all the samples. The term gets a copy of the columns that `rows` names."""
        x, n, rows = self.matrix(view), w.shape[1], self.rows(view, w.shape[1])
        w = w.copy() if rows is None else w.take(rows, axis=1)
        if self.fill is not None and len(view.rows) < n:
            importance = np.full(n, self.fill_weight, np.float32)
            importance[view.rows] = 1
            filled = solvers.operands.Filled(x, view.rows, n, self.fill)
            return solvers.terms.LOSSES[self.name](filled, w, h, importance=importance)
        data = solvers.operands.Data(x)
        if self.name != "masked":
            return solvers.terms.LOSSES[self.name](data, w, h)
        if sp.issparse(x) and self.zero_weight < 1:
            return solvers.terms.DoubtedZeros(data, w, h, zero_weight=self.zero_weight)
        weights = None if sp.issparse(x) else cell_weights(view, self.zero_weight)
        if weights is None or weights.min() == 1:
            return solvers.terms.Term(data, w, h)
        return solvers.terms.Masked(data, w, h, cell_weights=weights)

    def rows(self, view: Prepared, n: int) -> Ints | None:
        return None if len(view.rows) == n or self.fill is not None else view.rows


@storable("coupled-bases")
@dataclass(frozen=True, eq=False)
class CoupledBases:
    """Each view has coefficients of its own, pulled towards their weighted mean, which is the result."""

    bases: list[Floats]
    losses: list[ViewLoss]
    # The constants of each view's loss, and the inverse of its rows' mean squared length.
    scales: Floats
    widths: Floats
    inverse_squares: Floats
    weights: Floats
    coupling: float
    shrinkage: float = 0.0

    def coefficients(self, views: Sequence[Prepared], n: int) -> Floats:
        matrices = [
            loss.matrix(view) if len(view.rows) else None
            for loss, view in zip(self.losses, views, strict=True)
        ]
        # The limit of a strong coupling, which is the case that the rounds would be slow to reach.
        start = SharedBases(self.bases, self.weights * self.inverse_squares).of_matrices(matrices, views, n)
        used = [v for v, view in enumerate(views) if len(view.rows) or self.losses[v].fill is not None]
        terms = []
        for v in used:
            lift = np.float32(0.05 * (self.losses[v].name == "kl")) * start.mean(axis=0)
            terms.append(self.losses[v].term(views[v], start + lift, self.bases[v]))
            terms[-1].scale, terms[-1].width = float(self.scales[v]), float(self.widths[v])
        rows = [self.losses[v].rows(views[v], n) for v in used]
        penalties = [solvers.coupling.SampleLengths(self.shrinkage)] * len(used) if self.shrinkage else []
        tied = solvers.coupling.Consensus(terms, rows, n, self.weights[used], self.coupling, penalties)
        return tied.fold_in(ROUNDS)


def directions(w: Floats, axes: Floats) -> Floats:
    """A row of length 1 for each sample. The last row of `axes` is an offset."""
    return solvers.rows.unit_rows(w.T @ axes[:-1] + axes[-1])


@storable("fold-in")
@dataclass(frozen=True, eq=False)
class FoldIn:
    coder: Coder
    # From coefficients to the coordinates that were clustered.
    axes: Floats
    centres: Floats

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        embedding = directions(self.coder.coefficients(views, n), self.axes)
        return by_least_cost(solvers.centres.squared_distances(embedding, self.centres))
