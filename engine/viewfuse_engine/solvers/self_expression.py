"""Sparse self-expression of several views, with a penalty on the differences between their coefficients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Matrix, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import threads
from viewfuse_engine.solvers.rows import dense, kernel

# ADMM's penalty, for rows of length 1, and its over-relaxation.
RHO = 2.0
RELAXATION = 1.7
ROWS_AT_ONCE = 32


def typical_correlation(x: Matrix) -> float:
    """The median over the rows of their largest absolute inner product with another."""
    products = np.abs(dense(x @ x.T))
    np.fill_diagonal(products, 0)
    return float(np.median(products.max(axis=1)))


def fused_lasso(
    blocks: Sequence[Matrix],
    penalty: float,
    fusion: float,
    max_iter: int,
    monitor: Monitor,
    tol: float = 1e-2,
) -> list[Sparse]:
    """Minimise sum_v (||X_v - C_v X_v||^2 / 2 + penalty ||C_v||_1) + fusion sum_{v<w} ||C_v - C_w||_1.

    The diagonals are 0. It stops when the constraint and the step are within `tol` of the coefficients' size.
    """
    n, factors = blocks[0].shape[0], [_smoother(block) for block in blocks]
    parts = threads.slices(n, ROWS_AT_ONCE)
    # By part: the coefficients and the scaled multipliers, each by view, row and column.
    states = [np.zeros((2, len(blocks), part.stop - part.start, n), np.float32) for part in parts]

    def step(number: int) -> Floats:
        part, (coefficients, duals) = parts[number], states[number]
        # The least-squares step is J = M + (I - M) H for M = C - Y and H = G (G + rho I)^-1.
        pulls = coefficients - duals
        for pull, factor in zip(pulls, factors, strict=True):
            np.matmul(factor[part] - pull @ factor, factor.T, out=pull)
        return np.array(_threshold(pulls, coefficients, duals, part.start, penalty / RHO, fusion / RHO))

    for _ in range(max_iter):
        sums = np.sum(
            threads.each(step, range(len(parts)), 200.0 * n * n * len(blocks), threads.no_tick), axis=0
        )
        residual, change = np.sqrt(sums[:2] / max(sums[2], 1e-12 * n))
        monitor.step(residual, change=change)
        if max(residual, change) < tol:
            monitor.curve.converged = True
            break
    return [
        sp.vstack([sp.csr_array(state[0, v]) for state in states], format="csr") for v in range(len(blocks))
    ]


def _smoother(x: Matrix) -> Floats:
    """F with F F^T = G (G + rho I)^-1 for G = x x^T. It has as many columns as x's rank."""
    x = x.astype(np.float64)
    if x.shape[1] < x.shape[0]:
        values, axes = np.linalg.eigh(dense(x.T @ x))
        return (x @ (axes / np.sqrt(values + RHO))).astype(np.float32)
    values, axes = np.linalg.eigh(dense(x @ x.T))
    return (axes * np.sqrt(np.maximum(values, 0) / (values + RHO))).astype(np.float32)


@kernel
def _threshold(
    pulls: Any, coefficients: Any, duals: Any, first_row: int, penalty: float, fusion: float
) -> tuple[float, float, float]:
    """Update C and Y from J - M. Gives the squared sizes of J - C, of the change in C, and of C."""
    count, rows, n = pulls.shape
    residual, change, size = 0.0, 0.0, 0.0
    largest, values, work = np.empty(n, np.float32), np.empty(count), np.empty((2, count))
    order = np.empty(count, np.int64)
    for r in range(rows):
        largest[:] = 0
        for v in range(count):
            pull, c, y = pulls[v, r], coefficients[v, r], duals[v, r]
            squares = np.float32(0)
            for j in range(n):
                # J - C. Where C is 0 and stays so, as nearly everywhere, Y just takes it up.
                gap = pull[j] - y[j]
                y[j] += np.float32(RELAXATION) * gap
                squares += gap * gap
                largest[j] = max(largest[j], abs(y[j]) + np.float32(1e9) * abs(c[j]))
            residual += float(squares)
        for j in range(n):
            if largest[j] > penalty and j != first_row + r:
                for v in range(count):
                    values[v] = coefficients[v, r, j] + duals[v, r, j]
                _fuse(values, fusion, order, work[0], work[1])
                for v in range(count):
                    new = np.sign(values[v]) * max(abs(values[v]) - penalty, 0)
                    moved = new - coefficients[v, r, j]
                    coefficients[v, r, j] = new
                    duals[v, r, j] -= moved
                    change, size = change + moved * moved, size + new * new
    return residual, change, size


@kernel
def _fuse(values: Any, fusion: float, order: Any, sums: Any, sizes: Any) -> None:
    """The proximal step of fusion x sum_{v<w} |x_v - x_w|: draw the sorted values in, pooling those that cross."""
    count, pools = len(values), 0
    for v in range(count):
        at = v
        while at > 0 and values[order[at - 1]] < values[v]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = v
    for rank in range(count):
        sums[pools], sizes[pools] = values[order[rank]] - fusion * (count - 1 - 2 * rank), 1
        while pools > 0 and sums[pools - 1] * sizes[pools] <= sums[pools] * sizes[pools - 1]:
            pools -= 1
            sums[pools] += sums[pools + 1]
            sizes[pools] += sizes[pools + 1]
        pools += 1
    rank = 0
    for pool in range(pools):
        for _ in range(int(sizes[pool])):
            values[order[rank]] = sums[pool] / sizes[pool]
            rank += 1
