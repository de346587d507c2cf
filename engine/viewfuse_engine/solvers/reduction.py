"""Axes that reduce a view to a few dense coordinates. They depend on the data alone, not on a job's seed."""

import numpy as np
import scipy.linalg

from viewfuse_engine.arrays import Floats, Matrix, Sparse
from viewfuse_engine.solvers import eigen, graphs

# Up to this many rows or columns, the Gram matrix is decomposed exactly.
EXACT_SIDE = 400
POWER_STEPS = 5
# The last eigenvectors lie in the noise, where they converge slowly and need not.
GRAPH_TOLERANCE = 1e-2


def principal_axes(data: Matrix, rank: int) -> Floats:
    """At most `rank` leading right singular vectors, as columns. Nothing is centred."""
    wide = data.shape[0] < data.shape[1]
    tall = data.T if wide else data
    if tall.shape[1] <= max(EXACT_SIDE, 2 * rank):
        gram = tall.T @ tall
        values, vectors = _leading(gram if isinstance(gram, np.ndarray) else gram.toarray(), rank)
    else:
        basis = np.random.default_rng(0).standard_normal((tall.shape[1], rank + 10 + rank // 4), np.float32)
        for _ in range(POWER_STEPS):
            basis = scipy.linalg.qr(tall.T @ (tall @ basis), mode="economic", check_finite=False)[0]
        image = tall @ basis
        values, rotation = _leading(image.T @ image, rank)
        vectors = basis @ rotation
    return np.ascontiguousarray(tall @ vectors / np.sqrt(values) if wide else vectors)


def _leading(gram: Floats, rank: int) -> tuple[Floats, Floats]:
    """Eigenpairs by falling value, without those that are mere rounding; at least one."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    count = int(np.clip(np.count_nonzero(values > 1e-6 * values[-1]), 1, rank))
    values = np.maximum(values[::-1][:count], 1e-30)
    return values.astype(np.float32), vectors[:, ::-1][:, :count].astype(np.float32)


def graph_axes(links: Sparse, rank: int) -> Floats:
    """`links @ axes` is, up to the length of each row, the normalised adjacency's leading eigenvectors.

    Each is scaled by its eigenvalue, so those that lie in the noise count for little.
    Each degree is raised by the mean degree, so that a few dangling nodes cannot take an eigenvector.
    """
    n = links.shape[0]
    if links.nnz == 0:
        return np.zeros((n, 1), np.float32)
    degrees = graphs.degrees(links)
    scaling = (degrees + degrees.mean()) ** np.float32(-0.5)
    found = eigen.top(graphs.scaled(links, scaling), rank, tol=GRAPH_TOLERANCE)
    count = max(1, np.count_nonzero(found.values > 1e-3 * found.values[0]))
    return scaling[:, None] * found.vectors[:, :count]
