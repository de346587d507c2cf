"""Similarity graphs from features, and their normalised forms. Every graph is symmetric and unit-free."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.solvers.neighbours import Neighbours, all_squared
from viewfuse_engine.solvers.threads import slices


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


def adaptive(found: Neighbours) -> Sparse:
    """From one neighbour more than it links to."""
    return symmetric(from_lists(found.indices, adaptive_weights(found.squared)))


def epsilon(x: Matrix, found: Neighbours) -> Floats:
    """Links of 1 within the distance at which nine samples in ten have all their neighbours."""
    squared = all_squared(x, x)
    limit = np.quantile(found.squared.max(axis=1, initial=0), 0.9) + 1e-5 * squared.mean()
    near = squared <= limit
    np.fill_diagonal(near, False)
    return (near & near.T).astype(np.float32)


def full(x: Matrix) -> Floats:
    return gaussian(all_squared(x, x), median_distance(x))


def median_distance(x: Matrix) -> float:
    """Between distinct rows, of at most 2,000 taken evenly. It is 1 if all rows are the same."""
    sample = x[:: -(-x.shape[0] // 2000)]
    squared = all_squared(sample, sample)
    apart = squared[squared > 1e-5 * squared.mean()]
    return float(np.sqrt(np.median(apart))) if len(apart) else 1.0


def gaussian(squared: Floats, width: float) -> Floats:
    """Overwrites the squared distances. The bound keeps out denormal numbers, which are very slow."""
    squared *= np.float32(-0.5 / width**2)
    return np.exp(np.maximum(squared, -40, out=squared), out=squared)


def degrees(graph: Matrix) -> Floats:
    return graph @ np.ones(graph.shape[1], np.float32)


def normalised(graph: Matrix, regularise: float = 0.0) -> Matrix:
    """D^(-1/2) S D^(-1/2), with `regularise` x the mean degree added to each. Isolated nodes stay 0."""
    degree = degrees(graph)
    degree = degree + np.float32(regularise * degree.mean())
    return scaled(graph, np.divide(1, np.sqrt(degree), out=np.zeros_like(degree), where=degree > 0))


def unit_degree(graph: Matrix) -> Matrix:
    """Scaled to a mean degree of 1."""
    return graph * np.float32(1 / max(degrees(graph).mean(dtype=np.float64), 1e-30))


def ratio_affinity(graph: Matrix) -> Matrix:
    """I - (D - S), at a mean degree of 1. Its leading eigenvectors relax RatioCut."""
    graph = unit_degree(graph)
    return graph + sp.diags_array(1 - degrees(graph), format="csr")


def mixed(graphs: Sequence[Matrix], weights: Floats) -> Matrix:
    """The weighted mean: dense if any graph is."""
    shares = (weights / weights.sum()).astype(np.float32)
    return _summed(graphs, shares)


def _summed(graphs: Sequence[Matrix], shares: Floats) -> Matrix:
    """By halves: a running sum would copy all its links again for each graph."""
    if len(graphs) == 1:
        return graphs[0] * shares[0]
    half = (len(graphs) + 1) // 2
    return _summed(graphs[:half], shares[:half]) + _summed(graphs[half:], shares[half:])


class Mixture:
    """Weighted means of the same sparse graphs, for products only: a link of several is stored once for each."""

    def __init__(self, graphs: Sequence[Sparse]) -> None:
        self._joined = sp.hstack(graphs, format="csr", dtype=np.float32)
        self._owners, self._columns = np.divmod(self._joined.indices, graphs[0].shape[1])
        self._shape = graphs[0].shape

    def at(self, shares: Floats) -> Sparse:
        data = self._joined.data * shares.astype(np.float32).take(self._owners)
        return sp.csr_array((data, self._columns, self._joined.indptr), shape=self._shape)


def components(graphs: Sequence[Matrix]) -> Ints:
    """The connected component of each node, over the links of all the graphs."""
    labels = np.arange(graphs[0].shape[0], dtype=np.int32)
    for graph in graphs:
        if isinstance(graph, np.ndarray) and graph[0, 1:].all():
            return np.zeros_like(labels)
        rows, columns = graph.nonzero()
        links = sp.coo_array(
            (np.ones(len(rows), bool), (labels[rows], labels[columns])), (labels.max() + 1,) * 2
        )
        labels = connected_components(links, directed=False)[1][labels]
        if not labels.any():
            break
    return labels


def union(lists: Sequence[Ints]) -> tuple[Sparse, Ints]:
    """The directed graph with every link of the lists, and each entry's place among its stored links."""
    n = len(lists[0])
    keys, places = np.unique(np.stack(lists) + n * np.arange(n)[:, None], return_inverse=True)
    bounds = np.searchsorted(keys, n * np.arange(n + 1)).astype(np.int32)
    graph = sp.csr_array((np.ones(len(keys), np.float32), (keys % n).astype(np.int32), bounds), shape=(n, n))
    return graph, places.reshape(len(lists), n, -1)


def squared_lengths(graph: Sparse, points: Floats) -> Floats:
    """For each stored link, the squared distance between its ends' points."""
    rows, out = np.repeat(np.arange(len(points)), np.diff(graph.indptr)), np.empty(graph.nnz, np.float32)
    for part in slices(graph.nnz, 8192):
        gaps = points.take(rows[part], axis=0) - points.take(graph.indices[part], axis=0)
        out[part] = np.einsum("ij,ij->i", gaps, gaps)
    return out


def scaled(graph: Matrix, by: Floats) -> Matrix:
    """diag(by) S diag(by)."""
    if isinstance(graph, np.ndarray):
        return graph * by * by[:, None]
    data = graph.data * by[graph.indices] * np.repeat(by, np.diff(graph.indptr))
    return sp.csr_array((data, graph.indices, graph.indptr), shape=graph.shape)


def on_all_samples(graph: Matrix, rows: Ints, n: int) -> Matrix:
    """A graph over the samples `rows`, as one over all n in which the others are isolated."""
    if len(rows) == n:
        return graph
    if isinstance(graph, np.ndarray):
        whole = np.zeros((n, n), np.float32)
        whole[np.ix_(rows, rows)] = graph
        return whole
    lengths = np.zeros(n + 1, np.int32)
    lengths[rows + 1] = np.diff(graph.indptr)
    return sp.csr_array((graph.data, rows[graph.indices], np.cumsum(lengths)), shape=(n, n))
