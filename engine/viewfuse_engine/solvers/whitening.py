"""Centred principal components of a dense or sparse view, as they are or of unit variance."""

from dataclasses import dataclass

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.solvers import eigen, reduction
from viewfuse_engine.solvers.rows import dense, variances


@dataclass(frozen=True, eq=False)
class Components:
    """scores = x @ axes - offset."""

    scores: Floats
    axes: Floats
    offset: Floats


def principal(x: Matrix, rank: int) -> Components:
    """At most `rank` centred components, without those that are mere rounding."""
    # One more than the rank, as the mean takes up a direction.
    basis = reduction.principal_axes(x, rank + 1) if x.shape[1] > reduction.EXACT_SIDE else None
    reduced = dense(x) if basis is None else x @ basis
    mean = reduced.mean(axis=0, dtype=np.float64)
    spread, axes = eigen.right_singular(reduced - mean, rank)
    axes = axes[:, : max(1, np.count_nonzero(spread > 1e-4 * spread[0]))].astype(np.float32)
    offset = (mean @ axes).astype(np.float32)
    return Components(reduced @ axes - offset, axes if basis is None else basis @ axes, offset)


def whiten(x: Matrix, rank: int, ridge: float = 0.0) -> Components:
    """The same, each divided by sqrt(its variance + `ridge` x their mean variance)."""
    found = principal(x, rank)
    spread = variances(found.scores)
    scale = ((spread + ridge * spread.mean() + 1e-24) ** -0.5).astype(np.float32)
    return Components(found.scores * scale, found.axes * scale, found.offset * scale)
