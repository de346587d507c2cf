"""What makes a matrix a graph."""

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Matrix, Sparse
from viewfuse_engine.datasets import storage

# A smaller matrix may be symmetric by chance.
_MIN_NODES = 8


def undirected(links: Sparse, directed: bool) -> Sparse:
    """Symmetric and without self-loops."""
    both = links + links.T if directed else links.maximum(links.T)
    both.data[both.indices == np.repeat(np.arange(both.shape[0], dtype=np.int32), np.diff(both.indptr))] = 0
    both.eliminate_zeros()
    both.sort_indices()
    return storage.compact(both)


def is_symmetric(data: Matrix) -> bool:
    n = data.shape[0]
    if data.shape != (n, n) or n < _MIN_NODES:
        return False
    if sp.issparse(data):
        return bool(abs(data - data.T).max() <= 1e-6 * abs(data).max())
    return all(
        np.allclose(data[rows], data.T[rows], 1e-5, 0, equal_nan=True) for rows in (slice(2), slice(n))
    )


def has_links(data: Matrix) -> bool:
    values = storage.stored_values(data)
    return bool(np.count_nonzero(values) > np.count_nonzero(data.diagonal()) and not (values < 0).any())


def may_be_distances(data: Matrix) -> bool:
    """Zero from each sample to itself, and nearly nowhere else."""
    n, values = data.shape[0], storage.stored_values(data)
    return not data.diagonal().any() and np.count_nonzero(values) > 0.95 * n * (n - 1)
