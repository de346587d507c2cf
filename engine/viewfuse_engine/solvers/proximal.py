"""Projections and shrinkages: the exact steps of the splitting solvers."""

from typing import Any

import numpy as np
import scipy.linalg

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.solvers.rows import kernel


def simplex(rows: Floats) -> Floats:
    """The nearest non-negative rows that sum to 1."""
    return ragged_simplex(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1]).reshape(rows.shape)


def ragged_simplex(values: Floats, bounds: Ints) -> Floats:
    """The same for rows of any lengths, laid end to end as in a CSR matrix."""
    values = values.astype(np.float32)
    simplex_in_place(values, bounds.astype(np.int64))
    return values


def shrink_singular_values(square: Floats, by: float) -> Floats:
    """Each is lowered by `by` and cut at 0. Only those above it are computed, from the Gram matrix."""
    wide = square.astype(np.float64)
    values, axes = scipy.linalg.eigh(wide.T @ wide, driver="evd", check_finite=False, overwrite_a=True)
    kept = values > by**2
    axes, factors = axes[:, kept].astype(np.float32), (1 - by / np.sqrt(values[kept])).astype(np.float32)
    return (square @ axes * factors) @ axes.T


@kernel
def simplex_in_place(values: Any, bounds: Any) -> None:
    """Michelot's method: raise the threshold until the set above it no longer shrinks."""
    for i in range(len(bounds) - 1):
        row = values[bounds[i] : bounds[i + 1]]
        threshold, before = -np.inf, len(row) + 1
        while True:
            total, count = 0.0, 0
            for j in range(len(row)):
                total += row[j] if row[j] > threshold else 0.0
                count += row[j] > threshold
            if count >= before or count == 0:
                break
            threshold, before = (total - 1) / count, count
        for j in range(len(row)):
            row[j] = max(row[j] - threshold, 0.0)
