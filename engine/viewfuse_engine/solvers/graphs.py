"""Similarity graphs from features, and their normalised forms. Every graph is symmetric and unit-free."""

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.solvers.neighbours import Neighbours


def from_lists(indices: Ints, weights: Floats, columns: int | None = None) -> Sparse:
    """The directed graph in which row i links to `indices[i]`. It is square unless `columns` is given."""
    n, k = indices.shape
    parts = weights.astype(np.float32).ravel(), indices.flatten(), np.arange(n + 1, dtype=np.int32) * k
    return sp.csr_array(parts, shape=(n, n if columns is None else columns))


def symmetric(graph: Sparse) -> Sparse:
    return (graph + graph.T.tocsr()) * np.float32(0.5)


def knn(found: Neighbours) -> Sparse:
    """Links weigh exp(-d^2 / (o_i o_j)), where o is the distance to the last neighbour."""
    reach = np.sqrt(found.squared.max(axis=1, initial=0))
    # Duplicates have a reach of 0; and no link may vanish, or an outlier would become a cluster of its own.
    reach = np.maximum(reach, 1e-3 * reach.mean() + 1e-15)
    exponent = np.minimum(found.squared / (reach[:, None] * reach[found.indices]), 8)
    return symmetric(from_lists(found.indices, np.exp(-exponent)))


def adaptive_weights(costs: Floats) -> Floats:
    """Rows on the simplex that fall linearly with the cost, to 0 at the last column (Nie et al., 2014)."""
    gaps = np.maximum(costs[:, -1:] - costs, 0)
    gaps[gaps.sum(axis=1) <= 0, : max(1, costs.shape[1] - 1)] = 1
    return gaps / gaps.sum(axis=1, keepdims=True)


def degrees(graph: Matrix) -> Floats:
    return graph @ np.ones(graph.shape[1], np.float32)


def normalised(graph: Matrix, regularise: float = 0.0) -> Matrix:
    """D^(-1/2) S D^(-1/2), with `regularise` times the mean degree added to each. An isolated node stays 0."""
    degree = degrees(graph)
    degree = degree + np.float32(regularise * degree.mean())
    return scaled(graph, np.divide(1, np.sqrt(degree), out=np.zeros_like(degree), where=degree > 0))


def scaled(graph: Matrix, by: Floats) -> Matrix:
    """diag(by) S diag(by)."""
    if isinstance(graph, np.ndarray):
        return graph * by * by[:, None]
    data = graph.data * by[graph.indices] * np.repeat(by, np.diff(graph.indptr))
    return sp.csr_array((data, graph.indices, graph.indptr), shape=graph.shape)


def on_all_samples(graph: Sparse, rows: Ints, n: int) -> Sparse:
    """A graph over the samples `rows`, as one over all n in which the others are isolated."""
    if len(rows) == n:
        return graph
    lengths = np.zeros(n + 1, np.int32)
    lengths[rows + 1] = np.diff(graph.indptr)
    return sp.csr_array((graph.data, rows[graph.indices], np.cumsum(lengths)), shape=(n, n))
