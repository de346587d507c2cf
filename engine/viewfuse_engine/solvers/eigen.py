"""The largest eigenpairs of a symmetric matrix or operator, and small decompositions built on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import sparse_product, threads
from viewfuse_engine.solvers.rows import Packed, dense, kernel, pack

# Up to this size a full decomposition is quicker than iterating.
DENSE_SIZE = 200
MAX_ROUNDS = 40
MAX_DEGREE = 50
# The most that one filter may stretch one direction against another: float32 must still hold the weaker.
MAX_GAIN = 3e4
# Blocks are a multiple of this wide, which the sparse product does in vector registers.
LANES = 8


@dataclass(frozen=True, eq=False)
class Operator:
    """A symmetric n x n map, known by what it does to a float32 block of columns. It returns a new array."""

    n: int
    apply: Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Falling eigenvalues and their orthonormal float32 vectors.

    `block` is the vectors followed by rough ones for the next few values: a start for a like problem.
    """

    values: Floats
    vectors: Floats
    block: Floats


def operator(matrix: Matrix | Operator, plus_outer: Floats | None = None) -> Operator:
    """The matrix, plus B B^T if B is given, which is never formed."""
    if plus_outer is not None:
        inner, b = operator(matrix), pack(plus_outer)
        return Operator(inner.n, lambda block: inner.apply(block) + b @ (b.T @ block))
    if isinstance(matrix, Operator):
        return matrix
    n, packed = matrix.shape[0], pack(matrix)
    if isinstance(matrix, np.ndarray):
        return Operator(n, lambda block: packed @ block)
    return Operator(n, lambda block: _sparse_product(packed, pack(block)))


def top(
    matrix: Matrix | Operator,
    k: int,
    start: Floats | None = None,
    tol: float = 1e-4,
    monitor: Monitor | None = None,
) -> Spectrum:
    """The k algebraically largest eigenpairs, each to a residual of `tol` times the spectrum's width.

    It filters a whole block with Chebyshev polynomials, so repeated eigenvalues (a disconnected graph's) are
    all found. The random start is fixed: the result depends on no job's seed.
    """
    op = operator(matrix)
    k = min(k, op.n)
    width = -(-(k + max(4, k // 4)) // LANES) * LANES
    if op.n <= max(DENSE_SIZE, 3 * width):
        whole = op.apply(np.eye(op.n, dtype=np.float32)).astype(np.float64)
        values, vectors = leading(whole, k)
        vectors = vectors.astype(np.float32, order="C")
        return Spectrum(values, vectors, vectors)
    rng = np.random.default_rng(0)
    block = np.empty((op.n, 0), np.float32) if start is None else start[:, :width]
    block = np.hstack([block, rng.random((op.n, width - block.shape[1]), np.float32) - 0.5], dtype=np.float32)
    low, high = _bounds(op, rng)
    # A start can be an exact but no longer leading eigenspace: random columns need time to overtake it.
    least_rounds = 3 if start is not None and start.shape[1] < width else 1
    for rounds in range(MAX_ROUNDS):
        values, block, image = _ritz(op, block)
        misfit = image[:, :k] - block[:, :k] * values[:k].astype(np.float32)
        residual = np.sqrt(np.einsum("ij,ij->j", misfit, misfit).max())
        span = max(values[0] - low, 1e-6 * abs(low), 1e-30)
        if rounds == MAX_ROUNDS - 1 or (
            residual <= tol * span and (rounds >= least_rounds or high - low <= tol * span)
        ):
            break
        if monitor:
            monitor.tick()
        low = min(low, values[-1] - 0.01 * span)
        cut = max(min(values[-1], values[k - 1] - 5e-4 * span), low + 0.005 * span)
        peak = values[0] if rounds > 1 or start is not None else high
        gains = max(10 * residual / (tol * span), 30)
        degree = min(_degree(peak, low, cut, MAX_GAIN), _degree(values[k - 1], low, cut, gains))
        block = _filtered(op, block, image, low, cut, degree)
    return Spectrum(values[:k], np.ascontiguousarray(block[:, :k]), block)


def trace(matrix: Matrix, vectors: Floats) -> float:
    """tr(U^T M U)."""
    return float((operator(matrix).apply(vectors) * vectors).sum(dtype=np.float64))


def right_singular(x: Matrix, k: int) -> tuple[Floats, Floats]:
    """(s, Q) of the leading k terms of a tall x = U diag(s) Q^T, from its Gram matrix."""
    wide = x.astype(np.float64, copy=False)
    values, q = leading(dense(wide.T @ wide), min(k, x.shape[1]))
    return np.sqrt(np.where(values > 1e-12 * values[0], values, 0)), q


def left_singular(x: Matrix, k: int) -> tuple[Floats, Floats, Floats]:
    """(U, s, Q) of the same. Where s is 0, U's column is 0."""
    wide = x.astype(np.float64, copy=False)
    s, q = right_singular(wide, k)
    return (wide @ np.divide(q, s, out=np.zeros_like(q), where=s > 0)).astype(np.float32), s, q


def leading(symmetric: Floats, k: int) -> tuple[Floats, Floats]:
    """The k largest eigenpairs of a small dense matrix, falling, in its own precision."""
    n = len(symmetric)
    if 8 * k < n:
        values, vectors = scipy.linalg.eigh(symmetric, subset_by_index=(n - k, n - 1), check_finite=False)
        # LAPACK can come back short when the subset cuts through a repeated eigenvalue.
        if len(values) == k:
            return values[::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:k], vectors[:, ::-1][:, :k]


def _bounds(op: Operator, rng: np.random.Generator, steps: int = 10) -> tuple[float, float]:
    """Limits of the spectrum: a few Lanczos steps, widened by their last residual (Zhou and Li, 2011)."""
    vector = rng.random((op.n, 1), np.float32) - 0.5
    vector /= np.linalg.norm(vector)
    before, beta, small = vector, 0.0, np.zeros((steps, steps))
    for step in range(steps):
        image = op.apply(vector) - beta * before
        small[step, step] = alpha = float(np.vdot(vector, image))
        small[step, step - 1] += beta
        image -= alpha * vector
        beta = float(np.linalg.norm(image))
        if beta <= 1e-6 * np.abs(small).max():
            break
        before, vector = vector, image / beta
    values = np.linalg.eigvalsh(small[: step + 1, : step + 1])
    return float(values[0] - beta), float(values[-1] + beta)


def _ritz(op: Operator, block: Floats) -> tuple[Floats, Floats, Floats]:
    """The best eigenpairs within the block's span, and the operator applied to them."""
    wide = block.astype(np.float64)
    gram = wide.T @ wide
    scale = 1 / np.sqrt(np.maximum(np.diag(gram), 1e-300))
    spread, axes = np.linalg.eigh(gram * scale * scale[:, None])
    if spread[0] > 1e-11:
        basis = (wide @ (scale[:, None] * axes / np.sqrt(spread))).astype(np.float32)
    else:
        basis = np.linalg.qr(wide)[0].astype(np.float32)
    image = op.apply(basis)
    small = basis.T.astype(np.float64) @ image
    values, rotation = np.linalg.eigh(small + small.T)
    rotation = rotation[:, ::-1].astype(np.float32)
    return values[::-1] / 2, basis @ rotation, image @ rotation


def _degree(value: float, low: float, cut: float, gain: float) -> int:
    """At which a Chebyshev polynomial that is within 1 on [low, cut] reaches `gain` at `value`."""
    rate = np.arccosh(max((2 * value - low - cut) / (cut - low), 1 + 1e-9))
    return int(np.clip(np.arccosh(gain) / rate, 1, MAX_DEGREE))


def _filtered(op: Operator, block: Floats, image: Floats, low: float, cut: float, degree: int) -> Floats:
    middle, scale = np.float32((cut + low) / 2), np.float32(2 / (cut - low))
    before, block = block, (image - middle * block) * scale
    for _ in range(degree - 1):
        image = pack(op.apply(block))
        _recur(image.ravel(), block.ravel(), before.ravel(), middle, 2 * scale)
        before, block = block, image
    return block


@kernel
def _recur(image: Any, block: Any, before: Any, middle: float, scale: float) -> None:
    for i in range(len(image)):
        image[i] = (image[i] - middle * block[i]) * scale - before[i]


def _sparse_product(matrix: Packed, block: Floats) -> Floats:
    data, indices, indptr = matrix
    out = np.empty((len(indptr) - 1, block.shape[1]), np.float32)

    def fill(part: slice) -> None:
        sparse_product.multiply((data, indices, indptr[part.start : part.stop + 1]), block, out[part])

    # Its terms wait on memory, so each costs several of a dense product's.
    threads.each(fill, threads.slices(len(out), 8192), 2.0 * len(data) * block.shape[1], threads.no_tick)
    return out
