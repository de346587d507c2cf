"""The two halves of a k-means sweep on their own: distances to centres, and means of clusters."""

from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.solvers.rows import Packed, add_row, kernel, pack, squared_norms

# Rows in one matrix product, which then stays in the cache.
TILE = 256


def squared_distances(x: Matrix, centres: Floats, norms: Floats | None = None) -> Floats:
    """From each row to each centre. `norms` are the rows' squared lengths, if they are at hand."""
    centres = centres.astype(np.float32, copy=False)
    distances = pack(x @ np.ascontiguousarray(centres.T))
    _to_distances(distances, squared_norms(x) if norms is None else pack(norms), squared_norms(centres))
    return distances


def totals(x: Matrix, labels: Ints, k: int, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Each cluster's weighted sum of rows, and its total weight, in float64."""
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, np.float64, order="C")
    sums = np.zeros((k, x.shape[1]))
    _accumulate(pack(x), labels.astype(np.int32, copy=False), weights, sums)
    return sums, np.bincount(labels, weights, k).astype(np.float64)


def means(x: Matrix, labels: Ints, previous: Floats, weights: Floats | None = None) -> Floats:
    """Each cluster's weighted mean. One with no weight keeps its row of `previous`."""
    sums, counts = totals(x, labels, len(previous), weights)
    return np.divide(
        sums, counts[:, None], out=previous.astype(np.float64), where=counts[:, None] > 0
    ).astype(np.float32)


def soft_means(x: Matrix, shares: Floats, previous: Floats) -> Floats:
    """As `means`, where `shares` gives each row a weight in every cluster."""
    counts = shares.sum(axis=0)[:, None]
    return np.divide((x.T @ shares).T, counts, out=previous.copy(), where=counts > 0)


def least_and_margin(costs: Floats) -> tuple[Ints, Floats]:
    """Each row's cheapest column, and 1 - its cost / the next cheapest."""
    labels, margins = np.empty(len(costs), np.int32), np.empty(len(costs), np.float32)
    _least_and_margin(pack(costs), labels, margins)
    return labels, margins


@kernel
def _to_distances(dots: Any, norms: Any, lengths: Any) -> None:
    for i in range(len(dots)):
        row = dots[i]
        for c in range(len(row)):
            row[c] = max(norms[i] + lengths[c] - np.float32(2) * row[c], np.float32(0))


@kernel
def _accumulate(x: Packed, labels: Any, weights: Any, sums: Any) -> None:
    for i in range(len(labels)):
        if weights[i] != 0:
            add_row(sums[labels[i]], x, i, weights[i])


@kernel
def _least_and_margin(costs: Any, labels: Any, margins: Any) -> None:
    zeros = np.zeros(costs.shape[1], np.float32)
    for start in range(0, len(costs), TILE):
        best, first, second = two_least(costs[start : start + TILE], np.float32(1), zeros)
        for r in range(len(best)):
            labels[start + r] = best[r]
            margins[start + r] = 1 - np.maximum(first[r], 0) / second[r] if second[r] > 0 else 0


@kernel
def two_least(values: Any, scale: float, offsets: Any) -> Any:
    """In each row of scale x values + offsets: where the least is, the least, and the next."""
    # Transposed, many rows are compared at once in vector registers.
    m, values = len(values), transposed(values)
    best, first, second = (
        np.zeros(m, np.int32),
        np.full(m, np.inf, np.float32),
        np.full(m, np.inf, np.float32),
    )
    for c in range(len(values)):
        row, offset, place = values[c], offsets[c], np.int32(c)
        for r in range(m):
            score, least, held = offset + scale * row[r], first[r], best[r]
            second[r] = min(second[r], max(least, score))
            best[r] = place if score < least else held
            first[r] = min(least, score)
    return best, first, second


@kernel
def transposed(matrix: Any) -> Any:
    out = np.empty((matrix.shape[1], matrix.shape[0]), np.float32)
    for j in range(matrix.shape[1]):
        for c in range(matrix.shape[0]):
            out[j, c] = matrix[c, j]
    return out
